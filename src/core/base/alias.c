#include "base/alias.h"

#include <string.h>

#include "base/demangle.h"

/* The lowest is preferred. */
static uint32_t rank_of(const struct alias *alias)
{
	enum clone_kind clone = CLONE_NONE;
	const size_t length = symbol_stem(alias->name, &clone);
	const size_t underscores = symbol_is_mangled(alias->name) ? 0 : strspn(alias->name, "_");
	const bool penalties[] = {
		alias->is_label,       clone != CLONE_NONE, underscores > 1,       underscores > 0,
		!alias->was_asked_for, !alias->is_exported, alias->is_old_version, alias->is_local,
	};
	uint32_t rank = 0;

	for (size_t i = 0; i < COUNT_OF(penalties); i++)
		rank = 2 * rank + penalties[i];
	return rank << 16 | (uint32_t)MIN_OF(length, UINT16_MAX);
}

bool alias_is_preferred(const struct alias *a, const struct alias *b)
{
	const uint32_t of_a = rank_of(a);
	const uint32_t of_b = rank_of(b);

	return of_a != of_b ? of_a < of_b : strcmp(a->name, b->name) < 0;
}
