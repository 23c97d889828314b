/* Lists of functions and libraries that need special care. */
#pragma once

#include "base/glob.h"

/* `globs` ends with NULL. No glob may start with a wildcard. */
static inline bool name_is_listed(const char *name, const char *const *globs)
{
	for (; *globs != NULL; globs++)
		if ((*globs)[0] == name[0] && glob_matches(*globs, span_of(name)))
			return true;
	return false;
}
