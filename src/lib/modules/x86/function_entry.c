#include "modules/x86/function_entry.h"

#include <string.h>

#include "arch/cpu.h"

enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_1 = 0x02,
	CFA_ADVANCE_4 = 0x04,
	CFA_DEFINE = 0x0c,
	CFA_ADVANCE = 0x40,
	CFA_OFFSET = 0x80,
	CFA_HIGH_BITS = 0xc0,
};

#define PLT_ENTRY_UNIT 8

static bool take_bytes(struct cursor *cursor, const void *bytes, size_t size)
{
	return cursor_left(cursor) >= size && memcmp(cursor->at, bytes, size) == 0 &&
	       cursor_take(cursor, size) != NULL;
}

/* Whether these instructions leave the rules at the first address as they are. */
static bool starts_unchanged(struct cursor instructions)
{
	uint8_t opcode = CFA_NOP;

	while (opcode == CFA_NOP && cursor_left(&instructions) > 0)
		opcode = cursor_u8(&instructions);
	return opcode == CFA_NOP || (opcode >= CFA_ADVANCE_1 && opcode <= CFA_ADVANCE_4) ||
	       ((opcode & CFA_HIGH_BITS) == CFA_ADVANCE && opcode != CFA_ADVANCE);
}

bool function_entry_is_called(const struct fde *fde)
{
	static const uint8_t after_call[] = {CFA_DEFINE, CPU_SP, WORD_BYTES, CFA_OFFSET | CPU_PC,
					     1};
	struct cursor initial = fde->initial_instructions;

	return !fde->is_signal_frame && take_bytes(&initial, after_call, sizeof(after_call)) &&
	       starts_unchanged(initial) && starts_unchanged(fde->instructions);
}

/* A function that only jumps through the GOT looks the same, but its FDE covers no padding. */
static bool is_plt(struct cursor code)
{
	if (cursor_left(&code) % PLT_ENTRY_UNIT != 0)
		return false;
	take_bytes(&code, WORD_BYTES == 8 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4); /* endbr */
	take_bytes(&code, "\xf2", 1);                                                    /* bnd */
	return take_bytes(&code, "\xff\x25", 2) || take_bytes(&code, "\xff\xa3", 2);
}

/* mov (%esp), %any; ret */
static bool is_pc_thunk(struct cursor code)
{
	return WORD_BYTES == 4 && take_bytes(&code, "\x8b", 1) &&
	       (cursor_u8(&code) & 0xc7) == 0x04 && take_bytes(&code, "\x24\xc3", 2);
}

bool function_entry_is_helper(const struct fde *fde)
{
	const struct cursor code = cursor_over((const void *)fde->start, fde->end - fde->start);

	return is_plt(code) || is_pc_thunk(code);
}
