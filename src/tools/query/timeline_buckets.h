/*
 * A heap's timeline in buckets of equal duration, summed over processes. Between two snapshots of a
 * process, live bytes are constant and the other figures are interpolated. Time runs from the start
 * of each file's run.
 */
#pragma once

#include "query/selection.h"

struct timeline_bucket {
	uint64_t end_ns;
	int64_t live, rss;    /* the highest within the bucket, process by process */
	int64_t count, bytes; /* allocated within it */
};

/* The time of the last snapshot of the selected heap and processes; 0 if there is none. */
uint64_t timeline_span(const struct selection *selection, bool of_base);

void timeline_fill(struct timeline_bucket *buckets, size_t count, uint64_t span_ns,
		   const struct selection *selection, bool of_base);
