/* Suppression files, as LeakSanitizer and heaptrack read them: one leak:PATTERN a line. */
#pragma once

#include "query/selection.h"

/* Appends the file's rules to the array. Their patterns are interned in `texts`. */
bool suppressions_read(const char *path, struct string_table *texts, struct suppression **rules,
		       size_t *count, struct error *err);

/* A pattern is a substring, with * for any run, and ^ and $ as anchors. */
bool suppression_matches(const char *pattern, const char *name);
