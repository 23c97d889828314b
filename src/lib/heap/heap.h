/* One heap in one process: its live blocks, and its record in the profile. Hit path. */
#pragma once

#include "thread/thread_state.h"

#define FILTER_COUNTERS 4096U
#define FILTER_NEIGHBOUR_BITS 8
#define FILTER_FOLDED_BITS 20

/* A heap's live blocks. They last for a session, and a forked child goes on with its copy. */
struct heap_tables {
	struct shadow *shadow;
	struct pool_index *pools;
	uint8_t filter[FILTER_COUNTERS];
};

extern HIDDEN struct heap_tables *heap_tables[HEAP_LIMIT];

struct rss_reading {
	uint64_t ns, bytes;
	uint64_t live; /* the heap's bytes then */
};

struct heap {
	struct shadow *shadow;    /* NULL if its blocks are not tracked */
	struct pool_index *pools; /* NULL if it has no reset */
	/* Under sampling: how many tracked blocks hash to each counter. Most frees find a zero. */
	uint8_t *filter;
	struct sampling sampling;
	uint64_t epoch;      /* counts the new peaks: see peak.h */
	bool is_over_budget; /* some thread's `net` has passed its `limit` */
	uint8_t index;
	struct profile_heap *record; /* in the profile, or `unrecorded` */

	/* Seldom used, and written by any thread: kept off the line that every hit reads. */
	_Alignas(64) int64_t peak;
	profile_i64 missed_peak; /* seen by a thread that did not get `peak_lock` */
	int64_t highest_lately;  /* the highest peak since the timeline's last update */
	const void *peak_lock, *timeline_lock; /* for heap_try_lock */
	uint64_t moment_ns;                    /* how far apart the timeline's moments are */
	profile_u64 opened_ns;                 /* when the last moment began */
	profile_u64 timeline_ns;               /* when it was last updated */
	struct rss_reading rss;                /* the timeline's latest */
	const struct process_state *heir;      /* in an ancestor's heap: see inherited.c */
	struct profile_moment carried; /* the last of the processes that had this record before */
	struct profile_heap unrecorded;
};

/* Sets up the thread's heap_local, and the heap itself if it is the first. NULL without memory. */
struct heap *heap_join(struct thread_state *thread, size_t index);

ALWAYS_INLINE struct heap *heap_of(struct thread_state *thread, size_t index)
{
	struct heap *heap = thread_heap(thread, index)->heap;

	return LIKELY(heap != NULL) ? heap : heap_join(thread, index);
}

/* Whether this process, or an ancestor before its fork, has tracked a block of that heap. */
ALWAYS_INLINE bool heap_has_blocks(size_t index)
{
	return LOAD_ACQUIRE(heap_tables[index]) != NULL;
}

/* For a free: NULL if the heap has no blocks. */
ALWAYS_INLINE struct heap *heap_if_used(struct thread_state *thread, size_t index)
{
	struct heap *heap = thread_heap(thread, index)->heap;

	if (LIKELY(heap != NULL))
		return heap;
	return heap_has_blocks(index) ? heap_join(thread, index) : NULL;
}

/* Forgets the blocks of an earlier session. Their memory is freed if no hit can be using it. */
void heap_forget_all(bool is_unused);

/* The part in this heap of the registry's state `index`, or NULL if it has none. */
struct heap_local *heap_local_at(const struct heap *heap, size_t index);

/* Sums over the threads. */
struct heap_total {
	int64_t live;
	uint64_t count, bytes;
	int64_t threads;
};

struct heap_total heap_total(const struct heap *heap);

/*
 * Never blocks. Also succeeds if `owner` holds the lock already, which means that a signal handler
 * left its critical section by longjmp.
 */
static inline bool heap_try_lock(const void **lock, const void *owner)
{
	return LOAD_ACQUIRE(*lock) == owner || COMPARE_AND_SWAP(*lock, NULL, owner);
}

ALWAYS_INLINE uint8_t *heap_filter_counter(const struct heap *heap, uintptr_t address)
{
	/* Neighbours share a line, so that the filter takes little of the cache. */
	return &heap->filter[(address >> FILTER_NEIGHBOUR_BITS ^ address >> FILTER_FOLDED_BITS) %
			     FILTER_COUNTERS];
}

/* A counter that has reached its limit stays there. */
ALWAYS_INLINE void heap_filter_add(const struct heap *heap, uintptr_t address, int change)
{
	uint8_t *counter = heap_filter_counter(heap, address);

	for (uint8_t old; (old = LOAD_ACQUIRE(*counter)) != UINT8_MAX;)
		if (COMPARE_AND_SWAP(*counter, old, (uint8_t)(old + change)))
			return;
}

/* Under sampling: false if no tracked block is at `address`. */
ALWAYS_INLINE bool heap_may_hold(const struct heap *heap, uintptr_t address)
{
	return heap->filter != NULL && LOAD_ACQUIRE(*heap_filter_counter(heap, address)) != 0;
}

/* Takes a block out of the shadow. Call it before the allocator can reuse the address. */
ALWAYS_INLINE struct block heap_take(struct heap *heap, uintptr_t address)
{
	if (heap->shadow == NULL || (heap->filter != NULL && !heap_may_hold(heap, address)))
		return (struct block){0};
	const struct block block = shadow_take(heap->shadow, address);

	if (UNLIKELY(heap->filter != NULL) && block.counters != 0)
		heap_filter_add(heap, address, -1);
	return block;
}
