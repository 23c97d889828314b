/* Runs a frame description's instructions, to learn where the caller's registers are. Hit path. */
#pragma once

#include "arch/cpu.h"
#include "modules/eh_frame.h"

enum cfi_kind {
	CFI_SAME,
	CFI_UNDEFINED,
	CFI_AT_OFFSET,     /* stored at CFA + value */
	CFI_IS_OFFSET,     /* is CFA + value */
	CFI_IN_REGISTER,   /* in the register `value` */
	CFI_AT_EXPRESSION, /* see cfi_expression */
	CFI_IS_EXPRESSION,
};

struct cfi_place {
	enum cfi_kind kind;
	int32_t value;
};

/* The CFA is the caller's stack pointer: `cfa` (a register or an expression), plus the offset. */
struct cfi_row {
	struct cfi_place cfa;
	int32_t cfa_offset;
	struct cfi_place saved[CPU_REGISTERS];
};

/* The row in force at `pc`; false if the description is damaged or uses something unknown. */
bool cfi_row_at(const struct fde *fde, uintptr_t pc, struct cfi_row *row);

/* The bytes of a place's expression. */
struct cursor cfi_expression(const struct fde *fde, struct cfi_place place);
