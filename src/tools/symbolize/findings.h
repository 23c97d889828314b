/* The notes that code_checks.c gathers from each kind of check. */
#pragma once

#include "symbolize/dso.h"
#include "symbolize/symbolizer.h"
#include "util/xalloc.h"

struct findings {
	struct symbolizer *symbolizer;
	const struct profile *profile;
	struct dso **dsos; /* by the profile's module */
	struct note *notes;
	size_t count;
	struct map seen;
};

/* `text` is one of the symbolizer's strings. Returns whether it is new. */
static inline bool findings_add(struct findings *findings, enum profile_note_kind kind,
				const char *text)
{
	const uint32_t fresh = (uint32_t)findings->count;

	if (map_intern(&findings->seen, (uintptr_t)text, 0, fresh) != fresh)
		return false;
	APPEND(findings->notes, findings->count) = (struct note){kind, text};
	return true;
}
