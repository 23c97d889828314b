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
#define BYTES_PER_TICK 1024U

struct heap {
	struct shadow *shadow;    /* NULL if its blocks are not tracked */
	struct pool_index *pools; /* NULL if it has no reset */
	/* When sampling: live blocks by hash of address, so that most frees end here. */
	uint32_t *filter;
	struct sampling sampling;
	uint64_t epoch;
	bool is_over_budget; /* some share is over its limit */
	bool fast_path_ok;   /* every block is tracked under its stack, and there are no pools */
	uint8_t index;
	struct profile_heap *record;

	_Alignas(64) int64_t peak;
	profile_i64 missed_peak; /* seen by a thread that could not settle */
	int64_t highest_lately;
	const void *peak_lock, *timeline_lock; /* try-locks */
	uint64_t moment_ns;                    /* how far apart the timeline's moments are */
	profile_u64 opened_ns, timeline_ns;
	struct profile_heap unrecorded;
};

struct heap *heap_join(struct thread_state *thread, size_t index);

/* Forgets the blocks of an earlier run. Not for the hit path. */
void heap_forget_all(void);

/* NULL when there is no memory. */
ALWAYS_INLINE struct heap *heap_of(struct thread_state *thread, size_t index)
{
	struct heap *heap = thread->heaps[index].heap;

	return LIKELY(heap != NULL) ? heap : heap_join(thread, index);
}

/* Finds out whether this moment is a new peak, and deals the limits out again. */
void peak_reconcile(struct thread_state *thread, struct heap *heap);

struct heap_total {
	int64_t live;
	uint64_t count, bytes;
	int64_t threads;
};

struct heap_total heap_total(const struct heap *heap);

/* Whoever finds their own name on a lock was cut short by a longjmp, and goes on. */
static inline bool heap_try_lock(const void **holder, const void *name)
{
	return LOAD_ACQUIRE(*holder) == name || COMPARE_AND_SWAP(*holder, NULL, name);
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
struct profile_allocations *heap_counters_for(struct thread_state *thread, const struct heap *heap,
					      struct block block);

ALWAYS_INLINE bool peak_needs_reconciling(const struct heap *heap, const struct heap_local *local)
{
	return local->net > local->limit || LOAD_ACQUIRE(heap->is_over_budget);
}

/* The heap must be settled. */
ALWAYS_INLINE void heap_subtract(struct thread_state *thread, struct heap_local *local,
				 struct profile_allocations *counters, uintptr_t address,
				 struct weight weight)
{
	heap_enter_epoch(local->heap, counters);
	counter_add(&counters->freed_count, weight.count);
	counter_add(&counters->freed_bytes, weight.bytes);
	if (local->last_block == address && !(counters->flags & PROFILE_FREES_FOR_OTHER))
		counter_add(&counters->temporary, weight.count);
	local->net -= (int64_t)weight.bytes;
	thread->ticker -= (intptr_t)(weight.bytes / BYTES_PER_TICK);
}

ALWAYS_INLINE void heap_add(struct heap_local *local, struct profile_allocations *counters,
			    struct weight weight)
{
	struct heap *heap = local->heap;

	heap_enter_epoch(heap, counters);
	counter_add(&counters->calls.count, weight.count);
	counter_add(&counters->bytes, weight.bytes);
	local->net += (int64_t)weight.bytes;
	if (local->net > local->limit && !LOAD_ACQUIRE(heap->is_over_budget))
		STORE_RELEASE(heap->is_over_budget, true);
}

/* Books the end of a block that is no longer in the table. */
ALWAYS_INLINE void heap_book_free(struct thread_state *thread, struct heap *heap, uintptr_t address,
				  struct block block)
{
	struct heap_local *local = &thread->heaps[heap->index];
	const struct weight weight = sampling_weight(heap->sampling, block.size);
	struct profile_allocations *counters = LIKELY(block.owner == thread->index)
						       ? thread_item(thread, block.counters)
						       : heap_counters_for(thread, heap, block);

	if (UNLIKELY(counters == NULL))
		return;
	if (UNLIKELY(peak_needs_reconciling(heap, local)))
		peak_reconcile(thread, heap);
	heap_subtract(thread, local, counters, address, weight);
}

/* Takes a block out of the table, as must be done before the program can reuse its address. */
ALWAYS_INLINE struct block heap_take(struct heap *heap, uintptr_t address)
{
	if (heap->shadow == NULL ||
	    (heap->filter != NULL && LOAD_ACQUIRE(*heap_filter_counter(heap, address)) == 0))
		return (struct block){0};
	const struct block block = shadow_take(heap->shadow, address);

	if (UNLIKELY(heap->filter != NULL) && block.counters != 0)
		FETCH_ADD(*heap_filter_counter(heap, address), UINT32_MAX);
	return block;
}

ALWAYS_INLINE void heap_free(struct thread_state *thread, struct heap *heap, uintptr_t address)
{
	const struct block block = heap_take(heap, address);

	if (block.counters != 0)
		heap_book_free(thread, heap, address, block);
}

/* Enters a block into the table, and books the frees that this implies. */
void heap_put(struct thread_state *thread, struct heap *heap, uintptr_t address,
	      struct block block);

void heap_put_pooled(struct thread_state *thread, struct heap *heap, uintptr_t address,
		     struct block block, uintptr_t pool);

/* Frees the blocks of one pool, or for NULL all of them. */
void heap_reset(struct thread_state *thread, struct heap *heap, const uintptr_t *pool);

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
ALWAYS_INLINE void heap_count(struct thread_state *thread, struct heap_local *local,
			      struct new_block block)
{

	local->count++;
	local->bytes += block.size;
	local->last_block = block.address;
	thread->ticker -= 1 + (intptr_t)(block.size / BYTES_PER_TICK);
}

/* Books an allocation under a stack, before heap_count. False when there is no room for it. */
ALWAYS_INLINE bool heap_book(struct thread_state *thread, struct heap *heap, profile_ref probe,
			     struct stack *stack, struct new_block new)
{
	struct heap_local *local = &thread->heaps[heap->index];
	const struct weight weight = sampling_weight(heap->sampling, new.size);
	const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, probe, heap_size_class(new.size)};
	const struct block block = {stack_counters(stack, &thread->cct, leaf), thread->index,
				    new.size};

	if (UNLIKELY(block.counters == 0))
		return false;
	struct profile_allocations *counters = thread_item(thread, block.counters);

	if (UNLIKELY(heap->pools != NULL))
		heap_put_pooled(thread, heap, new.address, block, new.pool);
	else if (heap->shadow != NULL &&
		 (heap->filter != NULL || !shadow_try_put(heap->shadow, new.address, block)))
		heap_put(thread, heap, new.address, block);
	heap_add(local, counters, weight);
	return true;
}
