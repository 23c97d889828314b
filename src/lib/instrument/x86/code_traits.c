#include "instrument/x86/code_traits.h"

#include <string.h>

#include "modules/functions.h"
#include "patch/x86/decode.h"
#include "unwind/cfi.h"

#define MAX_DECODED 400
#define OPCODE_LOAD 0x8b
#define SIB_STACK_ALONE 0x24

/* The ModRM byte of a load, less the bits that name its destination. */
enum {
	MODRM_SOURCE = 0xc7,
	MODRM_SIB = 0x04,
	MODRM_SIB_OFFSET8 = 0x44,
	MODRM_SIB_OFFSET32 = 0x84,
	MODRM_BP_OFFSET8 = 0x45,
};

struct load {
	enum cpu_register base;
	int32_t offset;
};

/* `operands` starts after the opcode. False unless it loads from the stack or the frame. */
static bool read_load(struct cursor operands, struct load *load)
{
	const uint8_t source = cursor_u8(&operands) & MODRM_SOURCE;

	*load = (struct load){.base = source == MODRM_BP_OFFSET8 ? CPU_BP : CPU_SP};
	if (load->base == CPU_SP && cursor_u8(&operands) != SIB_STACK_ALONE)
		return false;
	if (source == MODRM_SIB_OFFSET32)
		load->offset = (int32_t)cursor_u32(&operands);
	else if (source == MODRM_SIB_OFFSET8 || source == MODRM_BP_OFFSET8)
		load->offset = (int8_t)cursor_u8(&operands); /* NOLINT: it is signed */
	else if (source != MODRM_SIB)
		return false;
	return !operands.failed && (load->base == CPU_SP || load->offset == (int32_t)WORD_BYTES);
}

bool code_reads_return_address(const struct module *module, uintptr_t function)
{
	struct cfi_row row = {0};
	struct load load;
	struct fde fde;

	if (!eh_frame_find(module, function, &fde))
		return false;
	const uint8_t *end = (const uint8_t *)fde.end;

	for (const uint8_t *at = (const uint8_t *)function;
	     (at = memchr(at, OPCODE_LOAD, (size_t)(end - at))) != NULL; at++) {
		if (!read_load((struct cursor){.at = at + 1, .end = end}, &load))
			continue;
		/* Rows are slow to find, and most loads lie within the frame last seen. */
		if (load.offset + (int64_t)WORD_BYTES < row.cfa_offset && row.cfa.value == CPU_SP)
			continue;
		if (cfi_row_at(&fde, (uintptr_t)at, &row) && row.cfa.kind == CFI_IN_REGISTER &&
		    row.cfa.value == (int32_t)load.base &&
		    load.offset + (int64_t)WORD_BYTES == row.cfa_offset)
			return true;
	}
	return false;
}

static bool jumps_through_got(const struct insn *insn)
{
	const uint8_t modrm = *(const uint8_t *)(insn->address + insn->opcode_at + 1);

	/* The second form is i386's, off %ebx. */
	return insn->kind == INSN_INDIRECT_JUMP && (modrm == 0x25 || (!IS_64_BIT && modrm == 0xa3));
}

static bool calls_unknown_code(const struct module *module, uintptr_t address, size_t *budget)
{
	struct extent function;
	struct insn insn;

	if (!function_holding(module, address, &function))
		return false;
	for (; extent_holds(function, address) && *budget > 0; address = insn_end(&insn)) {
		--*budget;
		if (!decode((const uint8_t *)address, function.end - address, address, &insn) ||
		    insn.kind == INSN_BREAKPOINT)
			return false;
		if (insn.kind == INSN_INDIRECT_CALL || jumps_through_got(&insn))
			return true;
		if ((insn.kind != INSN_CALL && insn.kind != INSN_JUMP) ||
		    extent_holds(function, insn.target))
			continue;
		/* That is a patch of ours, and what follows it may be no instruction. */
		if (module_code_at(module, insn.target) == NULL)
			return false;
		if (calls_unknown_code(module, insn.target, budget))
			return true;
	}
	return false;
}

bool code_calls_unknown_code(const struct module *module, uintptr_t function)
{
	size_t budget = MAX_DECODED;

	return calls_unknown_code(module, function, &budget);
}
