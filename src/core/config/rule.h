/* What the user asked to have patched: a PATTERN, and for an allocator the rest of its SPEC. */
#pragma once

#include "base/compiler.h"

/* What a NAME can match, so that most symbols are passed over cheaply: see pattern.h. */
enum pattern_kind {
	PATTERN_GENERAL,
	PATTERN_SYMBOL, /* only a symbol whose stem equals `name`: look it up, never demangle */
	PATTERN_EVERY,  /* "*" */
	PATTERN_ADDRESS,
};

/* NAME[@MODULE] or 0xADDRESS@MODULE. */
struct pattern {
	const char *text;   /* as typed */
	const char *name;   /* NULL for an address */
	const char *module; /* NULL for any */
	uint64_t address;
	enum pattern_kind kind;
	const char *clue; /* part of every symbol that matches, mangled or not; NULL if unknown */
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_CONSTANT,
	OPERAND_ARGUMENT, /* `value` counts from 1 */
	OPERAND_REGISTER, /* `value` is an enum cpu_register of this process */
	OPERAND_FOREIGN,  /* a register that this word size lacks: the probe is refused */
	OPERAND_RESULT,   /* in a size, the new block; as a result, a returned size */
	OPERAND_UNKNOWN,  /* as a pointer: blocks die that no argument names */
};

enum operand_width {
	WIDTH_WORD,
	WIDTH_U32,
	WIDTH_I32,
};

struct operand {
	enum operand_kind kind;
	enum operand_width width;
	bool is_strlen; /* the length of the string that it points to */
	bool starts_term;
	uint64_t value;
};

#define EXPRESSION_OPERANDS 8
/* A sum of products. With no operands it is absent. */
struct expression {
	size_t count;
	bool measures_result; /* one term is strlen(result) */
	struct operand operands[EXPRESSION_OPERANDS];
};

enum rule_kind {
	RULE_FUNC,
	RULE_CALLS, /* the name is "*"; no module means the executable */
	RULE_ALLOC,
	RULE_REALLOC,
	RULE_FREE,
	RULE_RESET,
	RULE_WRAPPER, /* for the report alone */
	RULE_WITHIN,
	RULE_START_AT,
};

ALWAYS_INLINE bool rule_counts_calls(enum rule_kind kind)
{
	return kind == RULE_FUNC || kind == RULE_CALLS;
}

ALWAYS_INLINE bool rule_allocates(enum rule_kind kind)
{
	return kind == RULE_ALLOC || kind == RULE_REALLOC;
}

/* Whether it ends blocks: without such a rule, a heap's blocks are not tracked. */
ALWAYS_INLINE bool rule_frees(enum rule_kind kind)
{
	return kind == RULE_REALLOC || kind == RULE_FREE || kind == RULE_RESET;
}

ALWAYS_INLINE bool rule_has_heap(enum rule_kind kind)
{
	return kind == RULE_ALLOC || rule_frees(kind);
}

/* Whether it decides when other rules record, and counts nothing itself. */
ALWAYS_INLINE bool rule_opens_window(enum rule_kind kind)
{
	return kind == RULE_WITHIN || kind == RULE_START_AT;
}

struct rule {
	enum rule_kind kind;
	struct pattern pattern;
	const char *shipped_set; /* the shipped patch set that it came from, or NULL */
	bool optional;           /* matching nothing is no error */
	size_t heap;             /* index into the options' heaps */
	struct expression size;
	struct operand pointer;
	struct operand next; /* where each block of a freed list has the next one's address */
	struct operand pool;
	struct operand result; /* where the block's address is stored, if the call returns 0 */
};
