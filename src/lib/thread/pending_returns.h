/*
 * The calls of one thread whose return is awaited through a thunk, oldest first. Control flow does
 * not depend on this list: losing an entry loses a measurement. Hit path.
 */
#pragma once

#include "thread/thread_state.h"
#include "unwind/thunks.h"

struct pending_timing {
	struct profile_times *counters; /* under the call's stack, or NULL */
	uint64_t start;
	uint64_t children_before;
	bool is_outermost;
};

/* An allocator's call, between its arguments and its result. */
struct pending_allocation {
	struct heap *heap;
	uint64_t size;
	uintptr_t pool;
	uintptr_t old_address;
	struct block old_block; /* out of the table meanwhile */
	uintptr_t result_at, result_before;
	node_id node;
	bool is_counted, is_sampled;
};

struct pending_return {
	struct call_mark mark;
	const struct action *action;
	node_id node;
	uint16_t depth;    /* as in struct stack */
	bool returns_fast; /* it is timed, unsampled, and the only open call at its slot */
	union {
		struct pending_timing timing;
		struct pending_allocation allocation;
	};
};

/* A hit at a function's entry. */
struct hit {
	struct thread_state *thread;
	const struct registers *registers;
	struct frame_cursor frame;
	bool is_recording;
	bool is_diverted;    /* this hit put the thunk in place of the return address */
	struct stack *stack; /* once an action has asked for it */
	uint64_t ticks;
};

ALWAYS_INLINE struct stack *hit_stack(struct hit *hit)
{
	struct thread_state *thread = hit->thread;

	if (hit->stack == NULL)
		hit->stack =
			stack_of_call(&thread->walker, &thread->cct, hit->frame, hit->registers);
	return hit->stack;
}

/* Whether there can be one more open call, for an action at `slot`. */
bool pending_make_room(struct thread_state *thread, const struct action *action,
		       const uintptr_t *return_slot);

/* For a return address with no thunk. False if the call cannot be watched; `thunk` may stay 0. */
bool pending_first_return(const struct action *action, uintptr_t return_address, uintptr_t *thunk);

/*
 * Diverts the call's return, and gives room for its entry, with the mark and action set; or NULL.
 * The entry counts once it is committed.
 */
ALWAYS_INLINE struct pending_return *pending_reserve(struct hit *hit, const struct action *action)
{
	struct thread_state *thread = hit->thread;
	uintptr_t *return_slot = (uintptr_t *)hit->frame.return_slot;
	const bool is_tail_call = thunks_hold(*return_slot);

	if (UNLIKELY(action->keeps_return || is_tail_call ||
		     thread->pending_count == thread->pending_capacity) &&
	    !pending_make_room(thread, action, return_slot))
		return NULL;
	if (LIKELY(!is_tail_call && !action->keeps_return)) {
		uintptr_t thunk = thunk_known(*return_slot);

		if (UNLIKELY(thunk == 0) && !pending_first_return(action, *return_slot, &thunk))
			return NULL;
		if (LIKELY(thunk != 0)) {
			*return_slot = thunk;
			hit->is_diverted = true;
		}
	}
	struct pending_return *call = &thread->pending[thread->pending_count];

	call->mark = (struct call_mark){return_slot, *return_slot};
	call->action = action;
	call->depth = STACK_DEPTH_UNKNOWN;
	call->returns_fast = false;
	return call;
}

ALWAYS_INLINE void pending_commit(struct thread_state *thread)
{
	SIGNAL_FENCE();
	thread->pending_count++;
}

bool pending_is_within(struct thread_state *thread, struct frame_cursor frame);
bool pending_is_in_allocator(struct thread_state *thread, struct frame_cursor frame, size_t heap);

/* Whether a hit is to be recorded: not paused, and inside --within if that is given. */
ALWAYS_INLINE bool thread_is_recording(struct thread_state *thread, struct frame_cursor frame)
{
	return LIKELY(LOAD_ACQUIRE(session.paused) == 0) &&
	       (LIKELY(!session.has_within) || pending_is_within(thread, frame));
}

/* Whether an allocator of the same heap made this call, directly or not. */
ALWAYS_INLINE bool thread_is_in_allocator(struct thread_state *thread, struct frame_cursor frame,
					  size_t heap)
{
	const struct heap_local *local = &thread->heaps[heap];

	return ((uintptr_t)local->intercepted.return_slot | local->pending) != 0 &&
	       pending_is_in_allocator(thread, frame, heap);
}
