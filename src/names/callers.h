/* The first rows of --top, for the launcher's summary: one pass over the counters, and no tree. */
#pragma once

#include "names/names.h"

struct caller {
	const char *name;
	int64_t values[METRIC_LIMIT];
};

/*
 * Fills `callers` with the functions that have the most flat `metric` in a series, and returns how
 * many. Under --calls they are the functions that were called most.
 */
size_t callers_top(const struct profile *profile, const struct names *names, size_t series,
		   enum metric metric, struct caller *callers, size_t capacity);
