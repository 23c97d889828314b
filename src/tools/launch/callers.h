/* The first rows of --top, for the launcher's summary: at most one pass over the counters. */
#pragma once

#include "symbolize/names.h"

struct caller {
	const char *name;
	int64_t count, bytes; /* of calls, samples or allocations */
};

/*
 * Fills `callers` with the functions that have the highest flat count in a series, and returns how
 * many. Under --calls they are the functions that were called most.
 */
size_t callers_top(const struct profile *profile, const struct names *names, size_t series,
		   struct caller *callers, size_t capacity);
