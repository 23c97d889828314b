/* A rule: the parsed form of an option such as --func or --alloc, or of a patch set's line. */
#pragma once

#include "base/compiler.h"

/* What a NAME can match, so that the search can skip most symbols cheaply: see pattern.h. */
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
	const char *clue; /* a substring of every matching symbol, mangled or not; or NULL */
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_CONSTANT,
	OPERAND_ARGUMENT, /* `value` counts from 1 */
	OPERAND_REGISTER, /* `value` is an enum cpu_register of this process */
	OPERAND_FOREIGN,  /* a register that this word size lacks: the probe is refused */
	OPERAND_RESULT,   /* in a size, the new block; as a result, a returned size */
	OPERAND_UNKNOWN,  /* ptr=unknown: the call frees blocks that no argument names */
};

enum operand_width {
	WIDTH_WORD,
	WIDTH_U32,
	WIDTH_I32,
};

struct operand {
	enum operand_kind kind;
	enum operand_width width;
	bool is_strlen;   /* the length of the string that it points to */
	bool starts_term; /* it follows a '+' or is first; otherwise it follows a '*' */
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
	RULE_WRAPPER, /* patches nothing: the report charges its allocations to its caller */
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

/* Whether it frees blocks: without such a rule, a heap's blocks are not tracked. */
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
	bool is_disabled;        /* set in the target, by a runtime that records this itself */
	size_t heap;             /* index into the options' heaps */
	struct expression size;
	struct operand pointer;
	struct operand next; /* in each block of a freed list, the offset of the link */
	struct operand pool;
	struct operand result; /* an out-parameter for the block; valid if the call returns 0 */
};
