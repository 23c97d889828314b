/* Reads the histograms of a profile's timed calls, and its slowest calls. */
#pragma once

#include "format/latency_format.h"
#include "reader/profile.h"

/* Part of a histogram, or one slow call. */
struct durations {
	struct entry entry; /* whose they are; it has no hits or values */
	int64_t slow_ns;    /* 0 for part of a histogram */
	uint64_t first_bucket;
	int64_t counts[PROFILE_LATENCY_ROW];
};

/* The position of profile_next_durations. Starts zeroed. */
struct durations_cursor {
	size_t chunk, item;
};

bool profile_next_durations(const struct profile *profile, struct durations_cursor *cursor,
			    struct durations *durations);
