#include "patch/x86/encoding.h"

void encoding_distance(uint8_t bytes[DISTANCE_BYTES], uintptr_t address, uintptr_t target)
{
	const uint32_t distance = (uint32_t)(target - (address + DISTANCE_BYTES));

	__builtin_memcpy(bytes, &distance, sizeof(distance));
}

void encoding_jump(uint8_t bytes[JUMP_BYTES], uintptr_t address, uintptr_t target)
{
	bytes[0] = OPCODE_JUMP;
	encoding_distance(bytes + 1, address + 1, target);
}

bool encoding_uses_stack_pointer(const struct insn *insn, const uint8_t *bytes)
{
	const uint8_t *modrm = bytes + insn->opcode_at + 1;
	const bool is_r12 = IS_64_BIT && insn->opcode_at > 0 && (modrm[-2] & 0xf1) == 0x41;

	return !is_r12 && (modrm[0] & 7) == 4 && (modrm[0] >> 6 == 3 || (modrm[1] & 7) == 4);
}

intptr_t encoding_stack_offset(const uint8_t *modrm)
{
	if (modrm[0] >> 6 == 0)
		return 0;
	return (intptr_t)(modrm[0] >> 6 == 1 ? distance8_at(modrm + 2) : distance32_at(modrm + 2));
}

bool encoding_is_movable(const struct code *code, const struct insn *insn)
{
	size_t available;
	const uint8_t *bytes = code_bytes(code, insn->address, &available);
	const uint8_t *modrm = bytes + insn->opcode_at + 1;

	if (insn->kind != INSN_INDIRECT_CALL)
		return insn->kind != INSN_UNMOVABLE;
	for (size_t i = 0; i < insn->opcode_at; i++)
		if (bytes[i] == 0x67)
			return false;
	/* The return address is pushed before the operand is read, and must not overwrite it. */
	return !encoding_uses_stack_pointer(insn, bytes) ||
	       (modrm[0] >> 6 != 3 && encoding_stack_offset(modrm) >= 0 &&
		encoding_stack_offset(modrm) < INT32_MAX / 2);
}

static bool starts_with(const struct code *code, uintptr_t address, const char *text, size_t size)
{
	size_t available;
	const uint8_t *bytes = code_bytes(code, address, &available);
	size_t same = 0;

	while (same < MIN_OF(size, available) && bytes[same] == (uint8_t)text[same])
		same++;
	return same == size;
}

#define STARTS_WITH(code, address, text) starts_with(code, address, text, sizeof(text) - 1)

bool encoding_is_signal_return(const struct code *code, uintptr_t address)
{
	if (IS_64_BIT)
		return STARTS_WITH(code, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
	return STARTS_WITH(code, address, "\xb8\xad\0\0\0\xcd\x80") ||
	       STARTS_WITH(code, address, "\x58\xb8\x77\0\0\0\xcd\x80");
}

bool cpu_has_shadow_stack(void)
{
	uintptr_t pointer = 0;

	/* rdssp, which does nothing where shadow stacks are off or unknown. */
#ifdef __x86_64__
	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
#else
	__asm__ volatile(".byte 0xf3, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
#endif
	return pointer != 0;
}
