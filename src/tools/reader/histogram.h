/* A histogram of durations, in the buckets of format/latency_format.h. A zeroed one is empty. */
#pragma once

#include "format/latency_format.h"

struct histogram {
	int64_t *counts; /* of bucket `first` and those after it */
	uint32_t first, length;
	int64_t total;
};

enum percentile {
	PERCENTILE_50,
	PERCENTILE_90,
	PERCENTILE_99,
	PERCENTILE_999,
	PERCENTILES,
};

/* "p50", "p90", "p99" or "p999". */
const char *percentile_name(enum percentile percentile);

/* Ignores a count or a bucket that only a damaged profile could have. */
void histogram_add(struct histogram *histogram, uint64_t bucket, int64_t count);
void histogram_merge(struct histogram *sum, const struct histogram *histogram);
void histogram_deinit(struct histogram *histogram);

/*
 * The middle of the bucket that holds that percentile, by nearest rank; 0 if there are no calls.
 * `slower` more calls are taken to be slower than all others, and INT64_MAX stands for their time.
 */
int64_t histogram_percentile(const struct histogram *histogram, enum percentile percentile,
			     int64_t slower);

struct histogram_bar {
	int64_t from_ns, to_ns, calls;
};

/* Joins the buckets of a histogram that has calls into few enough to draw. Free `*bars`. */
size_t histogram_bars(const struct histogram *histogram, struct histogram_bar **bars);
