/* Shell globs on bytes. Replaces fnmatch, which needs the locale and may call malloc. */
#pragma once

#include "base/span.h"

/* Supports *, ?, [a-z], [!a-z] and backslash. An unclosed '[' is a literal character. */
bool glob_matches(const char *glob, struct span text);

/* The length of the [...] at `glob`, or 0 if there is none. */
size_t glob_set_length(const char *glob);
