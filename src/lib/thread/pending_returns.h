/*
 * One thread's calls whose return goes through a thunk, oldest first: timed calls, allocators that
 * a SPEC describes, and the function of --within. The thunk finds the real return address by
 * itself, so an entry that is lost costs a measurement and never the program. Hit path.
 */
#pragma once

#include "thread/hit.h"
#include "unwind/thunks.h"

/* A timed call. Times are ticks, less `call_clock.overhead`. */
struct pending_timing {
	struct profile_times *counters; /* under the call's stack, or NULL */
	uint64_t start;
	uint64_t children_before;
	uint32_t outer_cost; /* of the entry that it came by */
	bool is_outermost;   /* no other call of this action was running in this thread */
};

/* An allocator's call, between its arguments and its result. */
struct pending_allocation {
	struct heap *heap;
	uint64_t size;
	uintptr_t pool;
	struct resized_block old;
	uintptr_t result_at, result_before; /* for result=argN: that address, and what it held */
	node_id node;
	bool is_counted, is_sampled;
};

/* A call of mmap or its kin, between its arguments and its result. */
struct pending_mapping {
	uintptr_t address, size, new_size; /* for brk, `address` is the old break */
	uint64_t entry;                    /* the union ledger_entry for its pages */
	int flags;
	node_id node;
	bool is_accessible, is_recorded;
};

/* The fast ones are for an unsampled call that is the only entry at its return slot. */
enum __attribute__((packed)) return_path {
	RETURN_SLOW,
	RETURN_TIMED,
	RETURN_CLAUSES, /* untimed */
};

struct pending_return {
	struct call_mark mark;
	const struct action *action;
	struct saved_call *saved; /* if the action has clauses */
	node_id node;
	uint16_t depth; /* as in struct stack */
	enum return_path path;
	union {
		struct pending_timing timing;
		struct pending_allocation allocation;
		struct pending_mapping mapping;
	};
};

/* Grows the list if it is full. False if the return of this call must not be awaited. */
bool pending_make_room(struct thread_state *thread, const struct action *action,
		       const uintptr_t *return_slot);

/* Makes the thunk for a return address. False if the call gets no entry; `thunk` may stay 0. */
bool pending_first_return(const struct action *action, const uintptr_t *return_slot,
			  uintptr_t *thunk);

/*
 * Puts a thunk in place of the call's return address, and returns the next entry of the list with
 * its mark and action set; or NULL. The caller fills in the rest and calls pending_commit.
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

		if (UNLIKELY(thunk == 0) && !pending_first_return(action, return_slot, &thunk))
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
	call->path = RETURN_SLOW;
	return call;
}

/* `return_slot` holds an address in the thunk that reports the return. */
ALWAYS_INLINE bool pending_is_returning(const struct pending_return *call,
					const uintptr_t *return_slot)
{
	return call->mark.return_slot == return_slot &&
	       call->mark.value == thunk_return_point(*return_slot);
}

ALWAYS_INLINE void pending_commit(struct thread_state *thread)
{
	SIGNAL_FENCE();
	thread->pending_count++;
}

/*
 * Notes that a call through this thunk ended without returning. Coroutines that copy their frames
 * off one shared stack look like that, and a later entry with the same slot and thunk may then be
 * another coroutine's than the running one's. So its `node` must not stand in for a walk.
 */
ALWAYS_INLINE void pending_note_left(struct thread_state *thread, uintptr_t thunk)
{
	const size_t bit = thunk / THUNK_BYTES % LEFT_THUNK_BITS;

	thread->left_thunks[bit / 32] |= 1U << bit % 32;
	thread->has_left_calls = true;
}

ALWAYS_INLINE bool pending_may_be_anothers(const struct thread_state *thread,
					   const struct pending_return *call)
{
	const size_t bit = call->mark.value / THUNK_BYTES % LEFT_THUNK_BITS;

	return UNLIKELY(thread->has_left_calls) && (thread->left_thunks[bit / 32] >> bit % 32 & 1);
}

/* The slow halves of the two below: they walk the stack, since an entry may be stale. */
bool pending_is_within(struct thread_state *thread, struct frame_cursor frame);
bool pending_is_in_allocator(struct thread_state *thread, struct frame_cursor frame, size_t heap);

/* Whether a hit is to be recorded: not paused, and inside --within if that is given. */
ALWAYS_INLINE bool thread_is_recording(struct thread_state *thread, struct frame_cursor frame)
{
	return LIKELY(LOAD_ACQUIRE(session.paused) == 0) &&
	       (LIKELY(!session.has_within) || pending_is_within(thread, frame));
}

/* The call may also have been left by an exception or longjmp, or be another fiber's. */
ALWAYS_INLINE bool heap_has_running_call(const struct heap_local *local)
{
	return ((uintptr_t)local->intercepted.return_slot | local->pending) != 0;
}

/* Whether an allocator of the same heap made this call, directly or not. */
ALWAYS_INLINE bool thread_is_in_allocator(struct thread_state *thread, struct frame_cursor frame,
					  size_t heap)
{
	return heap_has_running_call(thread_heap(thread, heap)) &&
	       pending_is_in_allocator(thread, frame, heap);
}
