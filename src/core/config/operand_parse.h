/*
 * Parses the values in a SPEC:
 *
 *	value   = product {("+" | "-") product}
 *	product = factor {"*" factor}
 *	factor  = {"*"} primary [":" width]
 *	primary = argN | this | %register | number | result | time | symbol
 *	        | "strlen(" value ")" | "(" value ")"
 */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "config/clauses.h"
#include "os/arena.h"

#define OPERAND_MAX_ARGUMENT 32
/* Evaluation recurses on the program's stack, so a tree must stay small. */
#define OPERAND_MAX_NODES 24

enum value_flag {
	VALUE_IS_SIZE = 1 << 0,    /* see operand.is_size */
	VALUE_IS_ADDRESS = 1 << 1, /* a symbol makes sense as it is, with no '*' before it */
	VALUE_LOADS_AT_RETURN = 1 << 2,
};

struct value_parser {
	struct arena *arena;     /* for the nodes of trees, and for names */
	struct clauses *clauses; /* collects the symbols */
	struct error *err;
	unsigned flags; /* enum value_flag */
};

/* Fails if any of `text` is left over. */
bool operand_parse(struct operand *operand, struct span text, const struct value_parser *parser);

/* The error for a name that is probably no symbol, but a mistake. Returns false. */
bool operand_fail_for_name(struct span name, struct error *err);

/* The word of the grammar that `name` may be a misspelling of, or NULL. */
const char *operand_word_near(struct span name);
