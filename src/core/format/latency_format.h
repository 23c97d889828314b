/* The durations of timed calls in a profile: histograms, and the slowest. Safe on the hit path. */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/*
 * Each power of two is split into 16 buckets, so the middle of a bucket is within 3.2% of all that
 * it holds. Below 32 ns a bucket is one nanosecond.
 */
#define LATENCY_STEP_BITS 4U
#define LATENCY_BUCKETS ((65U - LATENCY_STEP_BITS) << LATENCY_STEP_BITS)

ALWAYS_INLINE uint32_t latency_bucket(uint64_t ns)
{
	const uint32_t shift =
		(63U ^ (uint32_t)__builtin_clzll(ns | 1U << LATENCY_STEP_BITS)) - LATENCY_STEP_BITS;

	return (shift << LATENCY_STEP_BITS) + (uint32_t)(ns >> shift);
}

/* The shortest duration in a bucket. */
static inline uint64_t latency_bucket_start(uint32_t bucket)
{
	const uint32_t shift = MAX_OF(bucket >> LATENCY_STEP_BITS, 1) - 1;

	return (uint64_t)(bucket - (shift << LATENCY_STEP_BITS)) << shift;
}

#define PROFILE_LATENCY_ROW 8U
/*
 * An item of PROFILE_CHUNK_LATENCIES: a run of buckets, written once a call falls in it. Under
 * --calls `node` is a root, since a function has one histogram for all its stacks. Under --every
 * the counts are of the calls that were drawn, and PROFILE_ROOT_EXACT has those of all.
 */
struct profile_latencies {
	profile_ref node;
	profile_ref probe;
	profile_u64 first_bucket;
	profile_u64 counts[PROFILE_LATENCY_ROW];
};

#define PROFILE_SLOW_CALLS 10U
/* An item of PROFILE_CHUNK_SLOWEST. A thread keeps PROFILE_SLOW_CALLS for each probe. */
struct profile_slow_call {
	profile_ref node;
	profile_ref probe;
	profile_u64 ns; /* 0 while the item is unused */
};
