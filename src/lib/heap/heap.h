/*
 * Books allocations and frees: counters, live blocks and the peak of one heap in one process.
 * Every function takes a locked recorder. Hit path.
 *
 * The peak needs no shared counter. Live bytes are highest just before some free, and the room
 * below the peak is dealt out as limits to the threads, which settle up only when one passes its
 * own. Each new peak starts an epoch, and counters save their live bytes when first changed in it.
 */
#pragma once

#include "thread/thread_state.h"

#define FILTER_COUNTERS 4096U
/* A large allocation brings the chores, and so the timeline, forward. */
#define BYTES_PER_CHORE_STEP 1024U

struct heap {
	struct blocks *blocks; /* NULL if its blocks are not tracked */
	struct pools *pools;   /* NULL if it has no reset */
	/* When sampling: live blocks by hash of address, so that most frees end here. */
	uint32_t *filter;
	struct sampling sampling;
	uint64_t epoch;
	bool is_unsettled; /* some share is over its limit */
	bool is_plain;     /* every block is tracked under its stack, and there are no pools */
	uint8_t index;
	struct profile_heap *record;

	_Alignas(64) int64_t peak;
	profile_i64 unbooked_peak; /* seen by a thread that could not settle */
	int64_t highest_lately;
	const void *dealer, *chronicler; /* try-locks */
	uint64_t moment_ns;              /* how far apart the timeline's moments are */
	profile_u64 opened_ns, chronicled_ns;
	struct profile_heap unrecorded;
};

struct heap *heap_join(struct recorder *recorder, size_t index);

/* Forgets the blocks of an earlier run. Not for the hit path. */
void heap_forget_all(void);

/* NULL when there is no memory. */
ALWAYS_INLINE struct heap *heap_of(struct recorder *recorder, size_t index)
{
	struct heap *heap = recorder->heaps[index].heap;

	return LIKELY(heap != NULL) ? heap : heap_join(recorder, index);
}

/* Finds out whether this moment is a new peak, and deals the limits out again. */
void heap_settle(struct recorder *recorder, struct heap *heap);

struct heap_total {
	int64_t live;
	uint64_t count, bytes;
	int64_t shares;
};

struct heap_total heap_total(const struct heap *heap);

/* Whoever finds their own name on a lock was cut short by a longjmp, and goes on. */
static inline bool heap_try_lock(const void **holder, const void *name)
{
	return LOAD(*holder) == name || COMPARE_AND_SWAP(*holder, NULL, name);
}

ALWAYS_INLINE uint32_t *heap_filter_counter(const struct heap *heap, uintptr_t address)
{
	/* Neighbours share a line, so that the filter takes little of the cache. */
	return &heap->filter[(address >> 8 ^ address >> 20) % FILTER_COUNTERS];
}

ALWAYS_INLINE void heap_enter_epoch(const struct heap *heap, struct profile_allocations *counters)
{
	const uint64_t epoch = heap->epoch;

	if (counters->epoch == epoch)
		return;
	counters->live_at_epoch = (int64_t)(counters->bytes - counters->freed_bytes);
	SIGNAL_FENCE();
	counters->epoch = epoch & (((uint64_t)1 << 48) - 1);
}

/* The counters in which this recorder books the free of a block that may be another's. */
struct profile_allocations *heap_counters_for(struct recorder *recorder, const struct heap *heap,
					      struct block block);

ALWAYS_INLINE bool heap_must_settle(const struct heap *heap, const struct heap_share *share)
{
	return share->net > share->limit || LOAD(heap->is_unsettled);
}

/* The heap must be settled. */
ALWAYS_INLINE void heap_subtract(struct recorder *recorder, struct heap_share *share,
				 struct profile_allocations *counters, uintptr_t address,
				 struct weight weight)
{
	heap_enter_epoch(share->heap, counters);
	counter_add(&counters->freed_count, weight.count);
	counter_add(&counters->freed_bytes, weight.bytes);
	if (share->last_block == address && !(counters->flags & PROFILE_FREES_FOR_OTHER))
		counter_add(&counters->temporary, weight.count);
	share->net -= (int64_t)weight.bytes;
	recorder->until_chores -= (intptr_t)(weight.bytes / BYTES_PER_CHORE_STEP);
}

ALWAYS_INLINE void heap_add(struct heap_share *share, struct profile_allocations *counters,
			    struct weight weight)
{
	struct heap *heap = share->heap;

	heap_enter_epoch(heap, counters);
	counter_add(&counters->calls.count, weight.count);
	counter_add(&counters->bytes, weight.bytes);
	share->net += (int64_t)weight.bytes;
	if (share->net > share->limit && !LOAD(heap->is_unsettled))
		PUBLISH(heap->is_unsettled, true);
}

/* Books the end of a block that is no longer in the table. */
ALWAYS_INLINE void heap_book_free(struct recorder *recorder, struct heap *heap, uintptr_t address,
				  struct block block)
{
	struct heap_share *share = &recorder->heaps[heap->index];
	const struct weight weight = sampling_weight(heap->sampling, block.size);
	struct profile_allocations *counters = LIKELY(block.owner == recorder->index)
						       ? recorder_item(recorder, block.counters)
						       : heap_counters_for(recorder, heap, block);

	if (UNLIKELY(counters == NULL))
		return;
	if (UNLIKELY(heap_must_settle(heap, share)))
		heap_settle(recorder, heap);
	heap_subtract(recorder, share, counters, address, weight);
}

/* Takes a block out of the table, as must be done before the program can reuse its address. */
ALWAYS_INLINE struct block heap_take(struct heap *heap, uintptr_t address)
{
	if (heap->blocks == NULL ||
	    (heap->filter != NULL && LOAD(*heap_filter_counter(heap, address)) == 0))
		return (struct block){0};
	const struct block block = blocks_take(heap->blocks, address);

	if (UNLIKELY(heap->filter != NULL) && block.counters != 0)
		FETCH_ADD(*heap_filter_counter(heap, address), UINT32_MAX);
	return block;
}

ALWAYS_INLINE void heap_free(struct recorder *recorder, struct heap *heap, uintptr_t address)
{
	const struct block block = heap_take(heap, address);

	if (block.counters != 0)
		heap_book_free(recorder, heap, address, block);
}

/* Enters a block into the table, and books the frees that this implies. */
void heap_put(struct recorder *recorder, struct heap *heap, uintptr_t address, struct block block);

void heap_put_pooled(struct recorder *recorder, struct heap *heap, uintptr_t address,
		     struct block block, uintptr_t pool);

/* Frees the blocks of one pool, or for NULL all of them. */
void heap_reset(struct recorder *recorder, struct heap *heap, const uintptr_t *pool);

ALWAYS_INLINE uint8_t heap_size_class(uint64_t size)
{
	return (uint8_t)(size <= 1 ? size : 65 - (uint64_t)__builtin_clzll(size - 1));
}

struct new_block {
	uintptr_t address;
	uint64_t size;
	uintptr_t pool;
};

/* For every allocation, whether it is sampled or not. */
ALWAYS_INLINE void heap_count(struct recorder *recorder, struct heap_share *share,
			      struct new_block block)
{

	share->count++;
	share->bytes += block.size;
	share->last_block = block.address;
	recorder->until_chores -= 1 + (intptr_t)(block.size / BYTES_PER_CHORE_STEP);
}

/* Books an allocation under a stack, before heap_count. False when there is no room for it. */
ALWAYS_INLINE bool heap_book(struct recorder *recorder, struct heap *heap, profile_ref probe,
			     struct stack *stack, struct new_block new)
{
	struct heap_share *share = &recorder->heaps[heap->index];
	const struct weight weight = sampling_weight(heap->sampling, new.size);
	const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, probe, heap_size_class(new.size)};
	const struct block block = {stack_counters(stack, &recorder->tree, leaf), recorder->index,
				    new.size};

	if (UNLIKELY(block.counters == 0))
		return false;
	struct profile_allocations *counters = recorder_item(recorder, block.counters);

	if (UNLIKELY(heap->pools != NULL))
		heap_put_pooled(recorder, heap, new.address, block, new.pool);
	else if (heap->blocks != NULL &&
		 (heap->filter != NULL || !blocks_try_put(heap->blocks, new.address, block)))
		heap_put(recorder, heap, new.address, block);
	heap_add(share, counters, weight);
	return true;
}
