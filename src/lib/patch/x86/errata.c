#include "patch/x86/errata.h"

#include "patch/x86/shape.h"

#define ESCAPE 0x0f
#define EVEX 0x62
#define EVEX_BYTES 4

struct prefixes {
	size_t count;
	bool operand_size, address_size, repeat, wide;
};

static struct prefixes read_prefixes(const uint8_t *bytes, size_t available)
{
	struct prefixes prefixes = {.count = shape_prefix_bytes(bytes, available)};

	for (size_t i = 0; i < prefixes.count; i++) {
		prefixes.operand_size |= bytes[i] == 0x66;
		prefixes.address_size |= bytes[i] == 0x67;
		prefixes.repeat |= bytes[i] == 0xf2 || bytes[i] == 0xf3;
		prefixes.wide = IS_64_BIT && (bytes[i] & 0xf8) == 0x48;
	}
	return prefixes;
}

/* A ModRM byte, with its index byte and its displacement. */
static size_t modrm_bytes(const uint8_t *modrm, const struct prefixes *prefixes)
{
	const unsigned mode = modrm[0] >> 6, rm = modrm[0] & 7U;

	if (mode == 3)
		return 1;
	if (prefixes->address_size && !IS_64_BIT)
		return 1 + (mode == 0 && rm == 6 ? 2 : mode);
	const unsigned base = rm == 4 ? modrm[1] & 7U : rm;

	return 1U + (rm == 4) + (mode == 2 || (mode == 0 && base == 5) ? 4 : mode);
}

static bool evex_has_immediate(const uint8_t *evex)
{
	const unsigned map = evex[1] & 7U, opcode = evex[EVEX_BYTES];

	return map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
					 (opcode >= 0xc4 && opcode <= 0xc6)));
}

/* The size without the prefixes. */
static size_t mend(const uint8_t *opcode, const struct prefixes *prefixes, size_t size)
{
	/* capstone 4 takes a rounding mode for an immediate. */
	if (opcode[0] == EVEX && (IS_64_BIT || opcode[1] >= 0xc0))
		return EVEX_BYTES + 1 + modrm_bytes(opcode + EVEX_BYTES + 1, prefixes) +
		       evex_has_immediate(opcode);
	/* ud1 and ud0 have operands. */
	if (opcode[0] == ESCAPE && (opcode[1] == 0xb9 || opcode[1] == 0xff))
		return 2 + modrm_bytes(opcode + 2, prefixes);
	/* The immediate of ret has two bytes under any prefix. */
	if (opcode[0] == 0xc2 || opcode[0] == 0xca)
		return 3;
	/* Processors disagree on a 16-bit distance. capstone 5 sides with Intel, and objdump with
	 * AMD. */
	if (prefixes->operand_size && !prefixes->wide && (opcode[0] & 0xfe) == 0xe8)
		return 3;
	if (prefixes->operand_size && !prefixes->wide && opcode[0] == ESCAPE &&
	    (opcode[1] & 0xf0) == 0x80)
		return 4;
	/* A repeat prefix hides the operand size from capstone, and with it an immediate's. */
	if (prefixes->operand_size && prefixes->repeat && size > 1 &&
	    (opcode[0] != ESCAPE || (opcode[1] & 0xf0) == 0x80))
		return 0;
	return size;
}

size_t errata_true_size(const uint8_t *bytes, size_t available, size_t size)
{
	const struct prefixes prefixes = read_prefixes(bytes, size);
	uint8_t opcode[INSN_MAX_BYTES] = {0};

	available = MIN_OF(available, INSN_MAX_BYTES) - prefixes.count;
	__builtin_memcpy(opcode, bytes + prefixes.count, available);
	size = mend(opcode, &prefixes, size - prefixes.count);
	return size != 0 && size <= available ? prefixes.count + size : 0;
}
