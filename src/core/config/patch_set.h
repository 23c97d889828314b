/*
 * Patch sets: files of SPECs, one a line. docs/patterns.md has the grammar. The sets in patches/
 * are compiled in. Uses no heap.
 */
#pragma once

#include "base/span.h"
#include "config/options.h"

struct shipped_set {
	const char *name;
	const char *text; /* without comments */
};

/* Generated from patches/ by embed_patch_sets.sh. There are at most 64. */
extern const struct shipped_set shipped_sets[];
extern const size_t shipped_set_count;

/* NULL if there is none of that name. */
const struct shipped_set *shipped_set_named(struct span name);

/* The text of its `about`, `hint` or `caveat` line; empty if it has none. */
struct span shipped_set_line(const struct shipped_set *set, const char *keyword);
struct span shipped_set_about(const struct shipped_set *set);

/*
 * Takes the next `suggest` line's PATTERN from `rest`, which starts as span_of(set->text). The
 * summary suggests the set if the program has a function that matches.
 */
bool shipped_set_next_suggestion(struct span *rest, struct span *pattern);

bool shipped_set_is_taken(const struct options *options, const struct shipped_set *set);

/* These add rules to the options. A shipped set is added once, however often it is asked for. */
bool rules_add_shipped(struct options *options, const struct shipped_set *set, struct error *err);
bool rules_add_file(struct options *options, const char *path, struct span text, struct error *err);
bool rules_add_spec(struct options *options, enum rule_kind kind, struct span spec,
		    struct error *err);
