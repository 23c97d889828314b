#include "patch/x86/shape.h"

#define ESCAPE 0x0f

/* What follows an opcode. To take a ModRM byte for granted is safe: the shape is only longer. */
enum form {
	FORM_MODRM,
	FORM_BARE, /* nothing, or only numbers */
	FORM_PREFIX,
	FORM_OTHER, /* more of the opcode, or an immediate that selects the instruction */
};

/* The eight arithmetic operations, on the accumulator and an immediate. */
#define ARITHMETIC(row) [(row) + 4] = FORM_BARE, [(row) + 5] = FORM_BARE

static const uint8_t forms[UINT8_MAX + 1] = {
	ARITHMETIC(0x00),
	ARITHMETIC(0x08),
	ARITHMETIC(0x10),
	ARITHMETIC(0x18),
	ARITHMETIC(0x20),
	ARITHMETIC(0x28),
	ARITHMETIC(0x30),
	ARITHMETIC(0x38),
	[0x26] = FORM_PREFIX, /* segments */
	[0x2e] = FORM_PREFIX,
	[0x36] = FORM_PREFIX,
	[0x3e] = FORM_PREFIX,
	[0x40 ... 0x4f] = WORD_BYTES == 8 ? FORM_PREFIX : FORM_BARE, /* REX; inc, dec */
	[0x50 ... 0x5f] = FORM_BARE,                                 /* push, pop */
	[0x62] = FORM_OTHER,                                         /* EVEX */
	[0x64 ... 0x67] = FORM_PREFIX, /* segments, operand and address size */
	[0x68] = FORM_BARE,            /* push */
	[0x6a] = FORM_BARE,
	[0x70 ... 0x7f] = FORM_BARE,  /* short branches */
	[0x8f] = FORM_OTHER,          /* XOP */
	[0x90 ... 0x99] = FORM_BARE,  /* nop, xchg, sign extensions */
	[0xa0 ... 0xbf] = FORM_BARE,  /* mov, test, string operations */
	[0xc2 ... 0xc3] = FORM_BARE,  /* ret */
	[0xc4 ... 0xc5] = FORM_OTHER, /* VEX */
	[0xc9] = FORM_BARE,           /* leave */
	[0xcc] = FORM_BARE,           /* int3 */
	[0xe8 ... 0xe9] = FORM_BARE,  /* call, jmp */
	[0xeb] = FORM_BARE,
	[0xf0] = FORM_PREFIX, /* lock, repne, rep */
	[0xf2 ... 0xf3] = FORM_PREFIX,
};

static const uint8_t escaped_forms[UINT8_MAX + 1] = {
	[0x05] = FORM_BARE,           /* syscall */
	[0x0b] = FORM_BARE,           /* ud2 */
	[0x0f] = FORM_OTHER,          /* 3DNow! */
	[0x38 ... 0x3f] = FORM_OTHER, /* three-byte opcodes */
	[0x80 ... 0x8f] = FORM_BARE,  /* long branches */
	[0xc2] = FORM_OTHER,          /* cmpps */
};

size_t shape_prefix_bytes(const uint8_t *bytes, size_t available)
{
	size_t count = 0;

	while (count < available && forms[bytes[count]] == FORM_PREFIX)
		count++;
	return count;
}

static bool has_index_byte(uint8_t modrm)
{
	return (modrm < 0xc0) & ((modrm & 7) == 4);
}

size_t shape_bytes(const uint8_t *bytes, size_t available)
{
	/* An escape, an opcode, a ModRM byte and an index byte. */
	const size_t most_prefixes = SHAPE_MAX_BYTES - 4;

	if (available < SHAPE_MAX_BYTES)
		return 0;
	/* A sweep calls this for each instruction, and could not predict a branch on its bytes. */
	size_t size = forms[bytes[0]] == FORM_PREFIX;

	if (UNLIKELY(forms[bytes[size]] == FORM_PREFIX) &&
	    (size = shape_prefix_bytes(bytes, most_prefixes + 1)) > most_prefixes)
		return 0;
	const bool is_escaped = bytes[size] == ESCAPE;

	size += is_escaped;
	const enum form form = (is_escaped ? escaped_forms : forms)[bytes[size++]];

	if (form == FORM_OTHER)
		return 0;
	return size + (form == FORM_MODRM) * (size_t)(1 + has_index_byte(bytes[size]));
}
