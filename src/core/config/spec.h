/* SPEC: a PATTERN followed by key=value words. docs/patterns.md has the grammar. Uses no heap. */
#pragma once

#include "config/pattern.h"

/*
 * Fills a zeroed rule of `rule->kind`, with that kind's defaults. `heap` becomes the value of
 * heap=, and is left alone if there is none.
 */
bool spec_parse(struct rule *rule, struct span *heap, struct span text, struct arena *arena,
		struct error *err);

/* The length of the quoted value, as in if=str(arg1)=="a b", that starts at `at`; or 0. */
size_t spec_quoted_length(struct span text, size_t at);

/* The kind's keyword in a patch set, which is also the name of its option. */
const char *rule_kind_name(enum rule_kind kind);
