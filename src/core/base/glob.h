/* Shell globs on bytes, as fnmatch without flags, which needs the locale and may allocate. */
#pragma once

#include "base/span.h"

/* Knows *, ?, [a-z], [!a-z] and backslash. A '[' that is never closed stands for itself. */
bool glob_matches(const char *glob, struct span text);

/* The length of the [...] at `glob`, or 0 if there is none. */
size_t glob_set_length(const char *glob);
