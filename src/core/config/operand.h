/* A value in a SPEC, as a small expression tree. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

enum operand_kind {
	OPERAND_NONE,
	OPERAND_CONSTANT,
	OPERAND_ARGUMENT, /* `value` counts from 1 */
	OPERAND_REGISTER, /* `value` is an enum cpu_register of this process */
	OPERAND_FOREIGN,  /* a register that this word size lacks: the probe is refused */
	OPERAND_RESULT,   /* the return value; in a size or a pool, the new block */
	OPERAND_UNKNOWN,  /* ptr=unknown: the call frees blocks that no argument names */
	OPERAND_TIME,     /* the call's duration in nanoseconds */
	OPERAND_SYMBOL,   /* the address of clauses.symbols[value] */
	OPERAND_SAVED,    /* what clauses.saved[value] was at the function's entry */
	/* These take `left` as an address. */
	OPERAND_LOAD,
	OPERAND_STRLEN,
	/* These combine `left` and `right`. */
	OPERAND_SUM,
	OPERAND_DIFFERENCE,
	OPERAND_PRODUCT,
};

#define OPERAND_BIT(kind) (1U << (kind))

enum operand_width {
	WIDTH_WORD,
	WIDTH_U32,
	WIDTH_I32,
	WIDTH_U16,
	WIDTH_I16,
	WIDTH_U8,
	WIDTH_I8,
};

struct operand {
	enum operand_kind kind;
	enum operand_width width;
	/* Sizes are unsigned and saturate at both ends. Other values are signed, and wrap. */
	bool is_size;
	unsigned uses; /* OPERAND_BIT of every kind in this tree */
	uint64_t value;
	const struct operand *left, *right;
};

/* Whether it can be evaluated only once the call has returned. */
ALWAYS_INLINE bool operand_needs_return(const struct operand *operand)
{
	return (operand->uses & (OPERAND_BIT(OPERAND_RESULT) | OPERAND_BIT(OPERAND_TIME))) != 0;
}

ALWAYS_INLINE bool operand_is_signed(const struct operand *operand)
{
	return operand->width == WIDTH_I32 || operand->width == WIDTH_I16 ||
	       operand->width == WIDTH_I8;
}
