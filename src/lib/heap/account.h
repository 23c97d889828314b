/*
 * The accounting of allocations and frees, written once. Interceptors, SPECs and script runtimes
 * differ in how they capture a block and its stack; they all end here, with an entered thread
 * state.
 *
 * `mode` is a constant at every call, so the compiler makes an instance for each. Hit path.
 */
#pragma once

#include "heap/blocks.h"
#include "thread/account_mode.h"
#include "writer/shared_records.h"

struct new_block {
	uintptr_t address;
	uint64_t size;
	uintptr_t pool;
};

/* Where an allocation's stack comes from. */
struct stack_source {
	enum {
		STACK_OF_FRAME, /* draw the sample now, and walk from `frame` */
		/* These two are for ACCOUNT_FAST, and otherwise the same as the first. */
		STACK_IF_CACHED, /* decline rather than call anything, and set `*is_uncached` */
		STACK_UNCACHED,  /* the stack cache has just missed */
		STACK_KNOWN,     /* the caller has drawn it, and found `node` */
		STACK_SKIPPED,   /* the caller has drawn, and the allocation is not sampled */
	} kind;
	node_id node;
	struct frame_cursor frame;
	bool *is_uncached;
};

ALWAYS_INLINE bool mode_watches_blocks(const enum account_mode mode)
{
	return mode & ACCOUNT_FAST ? (mode & ACCOUNT_SCANNED) != 0 : UNLIKELY(watches_blocks) != 0;
}

/* For callers that must draw before they have the block. */
ALWAYS_INLINE bool allocation_is_drawn(struct thread_state *thread, const struct action *action,
				       uint64_t size)
{
	return LIKELY(!sampling_is_on(action->sampling)) ||
	       sampling_takes(action->sampling, &thread->random, size);
}

/* ---- Allocations ---- */

_Static_assert(CELL_MAX_SIZE <= 1U << (STACK_BUCKETS - 2), "a stack has the classes of a cell");

ALWAYS_INLINE struct leaf allocation_leaf(const struct action *action, uint64_t size,
					  const enum account_mode mode)
{
	const uint8_t size_class = block_size_class(size);

	ASSUME(!(mode & ACCOUNT_FAST) || size_class < STACK_BUCKETS);
	return (struct leaf){PROFILE_CHUNK_ALLOCATIONS, action->record, size_class};
}

/* NULL only for STACK_IF_CACHED. */
ALWAYS_INLINE struct stack *find_stack(struct thread_state *thread, struct stack_source source,
				       const enum account_mode mode)
{
	struct stack_walker *walker = &thread->walker;

	if (!(mode & ACCOUNT_FAST))
		return stack_of_call(walker, &thread->cct, source.frame, NULL);
	if (source.kind == STACK_IF_CACHED)
		return stack_cache_find(&thread->stack_cache, source.frame, STACK_FINAL);
	return source.kind == STACK_UNCACHED ? stack_walk(walker, &thread->cct, source.frame, NULL)
					     : stack_find(walker, &thread->cct, source.frame, NULL);
}

ALWAYS_INLINE profile_ref find_counters(struct thread_state *thread, const struct action *action,
					struct stack_source source, uint64_t size,
					const enum account_mode mode)
{
	if (source.kind == STACK_KNOWN || !mode_takes_stack(mode, action))
		return cct_counters(&thread->cct,
				    source.kind == STACK_KNOWN ? source.node
							       : PROFILE_ROOT_NO_STACK,
				    allocation_leaf(action, size, mode));

	struct stack *stack = find_stack(thread, source, mode);

	if (source.kind != STACK_IF_CACHED)
		return stack_counters(stack, &thread->cct, allocation_leaf(action, size, mode));
	*source.is_uncached = stack == NULL;
	return LIKELY(stack != NULL)
		       ? stack_counters_fast(stack, allocation_leaf(action, size, mode))
		       : 0;
}

/* `cell` is that of shadow_cell_fast, with ACCOUNT_FAST. */
ALWAYS_INLINE bool track(struct thread_state *thread, struct heap *heap, profile_u64 *cell,
			 struct new_block new, struct block block, const enum account_mode mode)
{
	if (mode & ACCOUNT_FAST) {
		if (UNLIKELY(*cell != 0))
			return false;
		block.owner = 0;
		*cell = cell_pack(new.address, block) | thread->owner_bits;
		return true;
	}
	if (heap->pools != NULL)
		block_track_in_pool(thread, heap, new.address, block, new.pool);
	else if (heap->shadow != NULL)
		block_track(thread, heap, new.address, block);
	return true;
}

/* Adds the block to its stack's counters and to the shadow. False if it did neither. */
ALWAYS_INLINE bool add_block(struct thread_state *thread, struct heap_local *local,
			     const struct action *action, struct new_block new,
			     struct stack_source source, const enum account_mode mode)
{
	profile_u64 *cell = NULL;

	/* Start the cell's cache miss now, to overlap with the search for the stack. */
	if (mode & ACCOUNT_FAST) {
		if (UNLIKELY(local->fast_shadow == NULL || new.size - 1 >= CELL_MAX_SIZE ||
			     (cell = shadow_cell_fast(local->fast_shadow, new.address)) == NULL))
			return false;
		__builtin_prefetch(cell);
	} else if (local->heap->shadow != NULL) {
		shadow_prefetch(local->heap->shadow, new.address);
	}
	const struct block block = {find_counters(thread, action, source, new.size, mode),
				    thread->owner, new.size};

	if (UNLIKELY(block.counters == 0 || !track(thread, local->heap, cell, new, block, mode)))
		return false;
	block_add(local, thread_item(thread, block.counters), mode_weight(mode, action, new.size));
	return true;
}

/* Under sampling, every allocation goes to the probe's exact counters, and a few to add_block. */
ALWAYS_INLINE bool add_sampled(struct thread_state *thread, struct heap_local *local,
			       const struct action *action, struct new_block new,
			       struct stack_source source, const enum account_mode mode)
{
	/* A copy, so that after ACCOUNT_FAST has declined, the slow instance draws the same. */
	uint64_t random = thread->random;
	const bool is_drawn = source.kind < STACK_KNOWN
				      ? sampling_takes(action->sampling, &random, new.size)
				      : source.kind == STACK_KNOWN;

	if (UNLIKELY(is_drawn)) {
		if (mode & ACCOUNT_FAST)
			return false;
		if (!add_block(thread, local, action, new, source, mode))
			record_loss(PROFILE_LOST_DRAWN, 1);
	}
	struct profile_allocations *exact = (void *)mode_stackless(mode, thread, action);

	if (UNLIKELY(exact == NULL) && (mode & ACCOUNT_FAST))
		return false;
	thread->random = random;
	if (UNLIKELY(exact == NULL))
		return false;
	counter_add(&exact->calls.count, 1);
	counter_add(&exact->bytes, new.size);
	return true;
}

/* Counts an allocation, or else its loss. With ACCOUNT_FAST it may decline, and return false. */
ALWAYS_INLINE bool record_alloc(struct thread_state *thread, const struct action *action,
				struct new_block new, struct stack_source source,
				const enum account_mode mode)
{
	struct heap_local *local = mode_heap(mode, thread, action);

	if (!(mode & ACCOUNT_FAST) && UNLIKELY(heap_of(thread, action->heap) == NULL))
		return decline_or_drop(mode, action, new.size);

	const bool is_counted = mode_samples(mode, action)
					? add_sampled(thread, local, action, new, source, mode)
					: add_block(thread, local, action, new, source, mode);

	if (UNLIKELY(!is_counted) && !decline_or_drop(mode, action, new.size))
		return false;
	if (mode_watches_blocks(mode))
		watched_block_begin(action, new.address, new.size);
	local->count++;
	local->bytes += new.size;
	local->last_block = new.address;
	thread->ticker -= 1 + (intptr_t)(new.size / BYTES_PER_TICK);
	return true;
}

/* The one instance of ACCOUNT_SLOW. */
void record_alloc_slow(struct thread_state *thread, const struct action *action,
		       const struct new_block *new, const struct stack_source *source);

/* ---- Frees ---- */

/* Ends the block at `address`, if there is one. With ACCOUNT_FAST it may decline. */
ALWAYS_INLINE bool end_block(struct thread_state *thread, const struct action *action,
			     uintptr_t address, const enum account_mode mode)
{
	struct heap_local *local = mode_heap(mode, thread, action);

	if (!(mode & ACCOUNT_FAST)) {
		struct heap *heap = heap_if_used(thread, action->heap);

		if (heap != NULL)
			block_end_at(thread, heap, address);
		return true;
	}
	if (mode & ACCOUNT_SAMPLED)
		return local->heap != NULL && !heap_may_hold(local->heap, address);

	profile_u64 *cell = LIKELY(local->fast_shadow != NULL)
				    ? shadow_cell_fast(local->fast_shadow, address)
				    : NULL;

	if (UNLIKELY(cell == NULL))
		return false;
	const uint64_t value = *cell;
	const struct block block = cell_unpack(value);

	/* operator delete has ended the block, and passes it on to free. */
	if (UNLIKELY(value == 0))
		return true;
	/* CELL_SEE_SPARSE fails the test of the owner. */
	if (UNLIKELY(!cell_is_of(value, address, thread->owner_bits)) ||
	    UNLIKELY(peak_needs_reconciling(local->heap, local)))
		return false;
	*cell = 0;
	block_subtract(thread, local, thread_item(thread, block.counters),
		       local->last_block == address, (struct weight){1, block.size});
	return true;
}

/* With ACCOUNT_FAST it may decline. */
ALWAYS_INLINE bool count_free(struct thread_state *thread, const struct action *action,
			      const enum account_mode mode)
{
	struct profile_calls *frees = mode_stackless(mode, thread, action);

	if (UNLIKELY(frees == NULL))
		return decline_or_drop(mode, action, 0);
	counter_add(&frees->count, 1);
	return true;
}

/*
 * Ends a free's block, and counts the call if `is_recording`. With ACCOUNT_FAST it may decline, and
 * return false. If the block has ended by then, the slow instance finds none and only counts.
 */
ALWAYS_INLINE bool record_free(struct thread_state *thread, const struct action *action,
			       uintptr_t address, bool is_recording, const enum account_mode mode)
{
	return end_block(thread, action, address, mode) &&
	       (!is_recording || count_free(thread, action, mode));
}

/* For the block that a realloc was given, once that has returned `result` for `size` bytes. */
ALWAYS_INLINE void record_resize(struct thread_state *thread, struct heap *heap,
				 struct resized_block old, uint64_t size, uintptr_t result)
{
	if (old.block.counters == 0)
		return;
	if (LIKELY(result != 0 || size == 0))
		block_end(thread, heap, old.address, old.block);
	else
		block_track(thread, heap, old.address, old.block);
}
