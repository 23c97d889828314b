/*
 * One thread's histograms of durations, and its slowest calls. The counts are items of the profile;
 * a private hash table finds them. Every update is safe to abandon. Hit path.
 */
#pragma once

#include "format/latency_format.h"
#include "writer/chunk_writer.h"
#include "writer/item_index.h"

struct latency_entry {
	uint64_t tag; /* the histogram's owner and the row's number; 0 in an empty entry */
	profile_u64 *counts;
	struct profile_slow_call *slowest; /* those of the probe */
	uint64_t floor_ns;                 /* a call must exceed this to be among them */
};

struct latency_table {
	struct latency_entry *entries;
	size_t mask, count;
	struct store *store;
	struct item_owner owner;
	struct chunk_writer rows, slowest;
};

/* Starts a zeroed or used table afresh, for a new thread record. */
void latency_table_start(struct latency_table *table, struct store *store, struct item_owner owner);

/* A call that has been timed. `owner` is any address that stands for its histogram. */
struct timed_call {
	const void *owner;
	const struct profile_calls *counters; /* they name its stack and its probe */
	uint64_t ns;
};

#define LATENCY_ROW_BITS 7
_Static_assert(LATENCY_BUCKETS / PROFILE_LATENCY_ROW < (1 << LATENCY_ROW_BITS) - 1,
	       "the last number is for the slowest calls");

ALWAYS_INLINE uint64_t latency_tag(uintptr_t owner, uint32_t row)
{
	return ((uint64_t)owner << LATENCY_ROW_BITS) + row;
}

/* The row is known last, and the next clock reading waits for all this. */
ALWAYS_INLINE size_t latency_hash(uintptr_t owner, uint32_t row)
{
	return (size_t)(owner * 0x9e3779b97f4a7c15U >> 40) + row;
}

void latency_add_slow(struct latency_table *table, const void *owner,
		      const struct profile_calls *counters, uint64_t ns);

/* The histogram is that of the counters if they are its owner, and else of their whole probe. */
ALWAYS_INLINE void latency_add(struct latency_table *table, struct timed_call call)
{
	const uint32_t bucket = latency_bucket(call.ns);
	const uint64_t tag = latency_tag((uintptr_t)call.owner, bucket / PROFILE_LATENCY_ROW);
	const struct latency_entry *entry =
		&table->entries[latency_hash((uintptr_t)call.owner, bucket / PROFILE_LATENCY_ROW) &
				table->mask];

	if (LIKELY(entry->tag == tag && call.ns <= entry->floor_ns))
		entry->counts[bucket % PROFILE_LATENCY_ROW]++;
	else
		latency_add_slow(table, call.owner, call.counters, call.ns);
}
