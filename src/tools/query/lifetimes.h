/* How long the freed blocks of a selection lived, in all and by the function that is charged. */
#pragma once

#include "query/selection.h"
#include "reader/memory_records.h"

/* Bucket n has the lifetimes below 2^n ns that no lower one has. */
struct lifetime_histogram {
	int64_t counts[PROFILE_LIFETIME_BUCKETS];
	double total_ns[PROFILE_LIFETIME_BUCKETS], samples[PROFILE_LIFETIME_BUCKETS];
};

struct function_lifetimes {
	const char *name;
	int64_t freed, live; /* blocks */
	int64_t median_ns;   /* of the freed ones: the mean of the bucket that it falls in */
};

struct lifetimes {
	struct lifetime_histogram all;
	int64_t freed, live, median_ns;
	struct function_lifetimes *functions; /* most blocks first */
	size_t function_count;
};

/* Fails unless the files were recorded with --lifetimes. */
bool lifetimes_init(struct lifetimes *lifetimes, const struct selection *selection,
		    struct error *err);
void lifetimes_deinit(struct lifetimes *lifetimes);
