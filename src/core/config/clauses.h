/*
 * The parts of a SPEC that take more than arguments to evaluate: if=, key=, sum=, fail=, and loads,
 * symbols and results in its other values. A rule that has none pays for none. Safe on the hit
 * path.
 */
#pragma once

#include "config/operand.h"

#define CLAUSES_MAX_CONDITIONS 8
#define CLAUSES_MAX_SYMBOLS 4
#define CLAUSES_MAX_SAVED 12
#define CLAUSES_MAX_BLOCKS 2

/* A probe is refused with this and the name. The launcher looks for it. */
#define CLAUSES_MISSING_SYMBOL "its SPEC names a symbol that was not found: "

/* The orders of `left` and `right` under which a condition holds. */
enum comparison {
	COMPARE_LESS = 1 << 0,
	COMPARE_EQUAL = 1 << 1,
	COMPARE_GREATER = 1 << 2,
};

struct condition {
	struct operand left, right;
	unsigned holds_if; /* enum comparison */
	const char *glob;  /* for str(left)==GLOB, where a match counts as equal; else NULL */
	bool needs_return;
	bool has_saved_load; /* it uses a load that is made at the entry */
};

enum key_kind {
	KEY_NONE,
	KEY_NUMBER,
	KEY_HEX,
	KEY_STRING,
	KEY_INHERITED, /* a realloc without key=, in a heap with keys: that of the old block */
};

struct clauses {
	const char *text; /* its if=, key= and sum= words, as typed; may be empty */
	struct condition conditions[CLAUSES_MAX_CONDITIONS];
	size_t condition_count;
	enum key_kind key_kind;
	struct operand key, sum, failure;
	/* result=VALUE: the new blocks' addresses, evaluated after the call. */
	struct operand blocks[CLAUSES_MAX_BLOCKS];
	size_t block_count;
	const char *symbols[CLAUSES_MAX_SYMBOLS];
	size_t symbol_count;
	/* The parts of values that are read at the entry, and used after the return. */
	struct operand saved[CLAUSES_MAX_SAVED];
	size_t saved_count;
	bool decides_at_return; /* a condition or the key needs the result or the time */
};
