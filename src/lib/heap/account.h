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
		STACK_KNOWN,    /* the caller has drawn it, and found `node` */
		STACK_SKIPPED,  /* the caller has drawn, and the allocation is not sampled */
	} kind;
	node_id node;
	struct frame_cursor frame;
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

ALWAYS_INLINE profile_ref find_counters(struct thread_state *thread, const struct action *action,
					struct stack_source source, uint64_t size,
					const enum account_mode mode)
{
	const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, action->record,
				  block_size_class(size)};

	if (source.kind == STACK_KNOWN)
		return cct_counters(&thread->cct, source.node, leaf);
	if (!mode_takes_stack(mode, action))
		return cct_counters(&thread->cct, PROFILE_ROOT_NO_STACK, leaf);
	struct stack *stack =
		mode & ACCOUNT_FAST
			? stack_find(&thread->walker, &thread->cct, source.frame, NULL)
			: stack_of_call(&thread->walker, &thread->cct, source.frame, NULL);

	return stack_counters(stack, &thread->cct, leaf);
}

/* `cell` is that of shadow_cell_fast, with ACCOUNT_FAST. */
ALWAYS_INLINE bool track(struct thread_state *thread, struct heap *heap, profile_u64 *cell,
			 struct new_block new, struct block block, const enum account_mode mode)
{
	if (mode & ACCOUNT_FAST) {
		if (UNLIKELY(*cell != 0))
			return false;
		*cell = cell_pack(new.address, block);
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
		if (UNLIKELY(local->fast_shadow == NULL || new.size > CELL_MAX_SIZE ||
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
	const bool is_drawn = source.kind == STACK_OF_FRAME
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
	struct heap_local *local = &thread->heaps[action->heap];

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
ALWAYS_INLINE bool end_block(struct thread_state *thread, size_t heap_index, uintptr_t address,
			     const enum account_mode mode)
{
	struct heap_local *local = &thread->heaps[heap_index];

	if (!(mode & ACCOUNT_FAST)) {
		struct heap *heap = heap_if_used(thread, heap_index);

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

	/* Not rare: operator delete has ended the block, and passes it on to free. */
	if (value == 0)
		return true;
	/* CELL_SEE_SPARSE fails the test of the owner. */
	if (UNLIKELY(((value ^ address) & CELL_OFFSET_MASK) != 0 || block.owner != thread->owner ||
		     peak_needs_reconciling(local->heap, local)))
		return false;
	*cell = 0;
	block_subtract(thread, local, thread_item(thread, block.counters), address,
		       (struct weight){1, block.size});
	return true;
}

/*
 * Counts a call of a free, if `is_recording`, and ends its block in any case. With ACCOUNT_FAST it
 * may decline, and return false.
 */
ALWAYS_INLINE bool record_free(struct thread_state *thread, const struct action *action,
			       uintptr_t address, bool is_recording, const enum account_mode mode)
{
	struct profile_calls *frees = is_recording ? mode_stackless(mode, thread, action) : NULL;

	if (is_recording && UNLIKELY(frees == NULL) && !decline_or_drop(mode, action, 0))
		return false;
	if (!end_block(thread, action->heap, address, mode))
		return false;
	if (frees != NULL)
		counter_add(&frees->count, 1);
	return true;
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
