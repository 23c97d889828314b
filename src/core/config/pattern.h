/*
 * PATTERN: NAME[@MODULE] or 0xADDRESS@MODULE. docs/patterns.md describes it for users.
 * Uses no heap and works before libc is initialised. Not for the hit path.
 *
 * To search a module quickly, go by `pattern->kind`. A PATTERN_SYMBOL (nearly every rule of a
 * shipped set) matches just the symbols whose symbol_stem, or whole name, equals `name`: put those
 * in a hash table. Call pattern_match_symbol for a PATTERN_GENERAL; it demangles only the symbols
 * that contain the pattern's `clue`.
 */
#pragma once

#include "base/demangle.h"
#include "base/error.h"
#include "base/span.h"
#include "config/rule.h"
#include "os/arena.h"

#define PATTERN_MAX_BYTES ((size_t)64 << 10)

/*
 * A literal match wins: if any symbol of a module gives MATCH_LITERAL, the caller drops that
 * pattern's MATCH_GLOB results there. So f(char*) does not also mean f(char**).
 */
enum match {
	MATCH_NONE,
	MATCH_GLOB,
	MATCH_LITERAL,
};

/* The pattern's texts are copied into `arena`. */
bool pattern_parse(struct pattern *pattern, struct span text, struct arena *arena,
		   struct error *err);

/* The same, but a C identifier matches that symbol alone, and no C++ function so named. */
bool pattern_parse_symbol(struct pattern *pattern, struct span text, struct arena *arena,
			  struct error *err);

/*
 * Clones match as their function does, .part and .cold too: symbol_stem tells them apart.
 * An address matches no symbol. Demangling takes much stack: see demangle.h.
 */
enum match pattern_match_symbol(const struct pattern *pattern, const char *symbol);

/* For a module that holds Fortran: NAME in any letter case, without gfortran's final underscore. */
enum match pattern_match_fortran(const struct pattern *pattern, const char *symbol);

/*
 * Whether MODULE, if there is one, matches this file. Try both the module's real path and the name
 * that it was loaded or invoked by.
 */
bool pattern_match_module(const struct pattern *pattern, const char *path);
