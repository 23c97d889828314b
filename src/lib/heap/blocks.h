/*
 * The life of one tracked block: its entry in the shadow, and what it adds to and takes from its
 * stack's counters. Every function takes an entered thread state. Hit path.
 */
#pragma once

#include "heap/peak.h"
#include "heap/watched_blocks.h"

/* A large block counts as several hits, so that the timeline shows it promptly. */
#define BYTES_PER_TICK 1024U

ALWAYS_INLINE uint8_t block_size_class(uint64_t size)
{
	if (UNLIKELY(size - 1 >= UINT32_MAX / 4))
		return (uint8_t)(size == 0 ? 0 : 65 - __builtin_clzll(size - 1));
	return (uint8_t)(31 ^ __builtin_clz((uint32_t)size * 4 - 1));
}

ALWAYS_INLINE void block_add(struct heap_local *local, struct profile_allocations *counters,
			     struct weight weight)
{
	struct heap *heap = local->heap;

	peak_enter_epoch(heap, counters);
	counter_add(&counters->calls.count, weight.count);
	counter_add(&counters->bytes, weight.bytes);
	local->net += (int64_t)weight.bytes;
	peak_check_budget(heap, local);
}

/* The peak must be reconciled. */
ALWAYS_INLINE void block_subtract(struct thread_state *thread, struct heap_local *local,
				  struct profile_allocations *counters, bool is_temporary,
				  struct weight weight)
{
	peak_enter_epoch(local->heap, counters);
	counter_add(&counters->freed_count, weight.count);
	counter_add(&counters->freed_bytes, weight.bytes);
	/* A branch here would mispredict. */
	counter_add(&counters->temporary, is_temporary * weight.count);
	local->net -= (int64_t)weight.bytes;
	thread->ticker -= (intptr_t)(weight.bytes / BYTES_PER_TICK);
	/* Or gcc merges that with the caller's tick, into twice the instructions. */
	SIGNAL_FENCE();
}

/* Counts a block as freed. It is out of the shadow already, and may be another thread's. */
void block_end(struct thread_state *thread, struct heap *heap, uintptr_t address,
	       struct block block);

/* Takes the block at `address` out of the shadow and ends it, if there is one. */
ALWAYS_INLINE void block_end_at(struct thread_state *thread, struct heap *heap, uintptr_t address)
{
	const struct block block = heap_take(heap, address);

	if (UNLIKELY(watches_blocks))
		watched_block_end(thread, heap->index, address, block);
	if (block.counters != 0)
		block_end(thread, heap, address, block);
}

/* heap_take for a realloc. With `watches_blocks`, the caller owes a watched_resize_end. */
ALWAYS_INLINE struct block block_take_for_resize(struct thread_state *thread, struct heap *heap,
						 uintptr_t address)
{
	if (UNLIKELY(watches_blocks))
		watched_resize_begin();
	const struct block block = heap_take(heap, address);

	if (UNLIKELY(watches_blocks))
		watched_block_end(thread, heap->index, address, block);
	return block;
}

/* Puts a block into the shadow, and ends any that was still there. */
void block_track(struct thread_state *thread, struct heap *heap, uintptr_t address,
		 struct block block);

/* The same in a heap with resets. */
void block_track_in_pool(struct thread_state *thread, struct heap *heap, uintptr_t address,
			 struct block block, uintptr_t pool);

/* Puts back the block of a realloc that never returned, unless its address has been reused. */
void block_restore(struct thread_state *thread, struct heap *heap, struct resized_block resized);

/* Ends the blocks of one pool, or for NULL of all. */
void block_end_pool(struct thread_state *thread, struct heap *heap, const uintptr_t *pool);
