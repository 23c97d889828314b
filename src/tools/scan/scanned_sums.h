/* A snapshot's figures for each set of counters. Zeroed, it is empty. */
#pragma once

#include <stdlib.h>

#include "format/memory_format.h"
#include "util/hash_map.h"
#include "util/xalloc.h"

struct scanned_sums {
	struct profile_scanned *rows;
	size_t count;
	struct map by_counters;
};

/* Valid until the next call. */
static inline struct profile_scanned *scanned_sums_row(struct scanned_sums *sums,
						       profile_ref counters)
{
	const uint32_t fresh = (uint32_t)sums->count;
	const uint32_t row = map_intern(&sums->by_counters, counters, 0, fresh);

	if (row >= fresh)
		APPEND(sums->rows, sums->count) = (struct profile_scanned){.counters = counters};
	return &sums->rows[row];
}

static inline void scanned_sums_deinit(struct scanned_sums *sums)
{
	free(sums->rows);
	map_deinit(&sums->by_counters);
}
