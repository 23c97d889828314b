/* A rule: the parsed form of an option such as --func or --alloc, or of a patch set's line. */
#pragma once

#include "config/clauses.h"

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
	const char *shipped_set;   /* the shipped patch set that it came from, or NULL */
	const char *module_symbol; /* if set, it applies only in modules that export this */
	bool optional;             /* matching nothing is no error */
	bool is_disabled;          /* set in the target, by a runtime that records this itself */
	size_t heap;               /* index into the options' heaps */
	struct operand size;
	struct operand pointer;
	struct operand next; /* in each block of a freed list, the offset of the link */
	struct operand pool;
	struct operand result; /* an out-parameter for the block; valid if the call returns 0 */
	const struct clauses *clauses; /* NULL for most */
	unsigned uses;                 /* OPERAND_BIT of every kind in its values */
};

/* Whether one of its values needs the call's result or time. */
ALWAYS_INLINE bool rule_awaits_return(const struct rule *rule)
{
	return (rule->uses & (OPERAND_BIT(OPERAND_RESULT) | OPERAND_BIT(OPERAND_TIME))) != 0;
}

/* Its if=, key= and sum= words; empty if it has none. */
static inline const char *rule_clauses_text(const struct rule *rule)
{
	return rule->clauses != NULL ? rule->clauses->text : "";
}
