/*
 * The calls of one thread whose return is awaited through a thunk, oldest first. Control flow does
 * not depend on this list: losing an entry loses a measurement. Hit path.
 */
#pragma once

#include "thread/thread_state.h"
#include "unwind/thunks.h"

struct open_timing {
	struct profile_times *counters; /* under the call's stack, or NULL */
	uint64_t start;
	uint64_t children_before;
	bool is_outermost;
};

/* An allocator's call, between its arguments and its result. */
struct open_allocation {
	struct heap *heap;
	uint64_t size;
	uintptr_t pool;
	uintptr_t old_address;
	struct block old_block; /* out of the table meanwhile */
	uintptr_t result_at, result_before;
	tree_place place;
	bool is_counted, is_sampled;
};

struct open_call {
	struct call_mark mark;
	const struct action *action;
	tree_place place;
	uint16_t depth;    /* as in struct stack */
	bool ends_plainly; /* it is timed, unsampled, and the only open call at its slot */
	union {
		struct open_timing timing;
		struct open_allocation allocation;
	};
};

/* A hit at a function's entry. */
struct entry {
	struct recorder *recorder;
	const struct registers *registers;
	struct short_frame frame;
	bool is_recording;
	bool is_diverted;    /* this hit put the thunk in place of the return address */
	struct stack *stack; /* once an action has asked for it */
	uint64_t ticks;
};

ALWAYS_INLINE struct stack *entry_stack(struct entry *entry)
{
	struct recorder *recorder = entry->recorder;

	if (entry->stack == NULL)
		entry->stack = stack_of_call(&recorder->walker, &recorder->tree, entry->frame,
					     entry->registers);
	return entry->stack;
}

/* Whether there can be one more open call, for an action at `slot`. */
bool open_calls_make_room(struct recorder *recorder, const struct action *action,
			  const uintptr_t *slot);

/* For a return address with no thunk. False if the call cannot be watched; `thunk` may stay 0. */
bool open_calls_first_return(const struct action *action, uintptr_t return_address,
			     uintptr_t *thunk);

/*
 * Diverts the call's return, and gives room for its entry, with the mark and action set; or NULL.
 * The entry counts once it is committed.
 */
ALWAYS_INLINE struct open_call *open_calls_reserve(struct entry *entry, const struct action *action)
{
	struct recorder *recorder = entry->recorder;
	uintptr_t *slot = (uintptr_t *)entry->frame.slot;
	const bool is_tail_call = thunks_hold(*slot);

	if (UNLIKELY(action->keeps_return || is_tail_call ||
		     recorder->open_count == recorder->open_capacity) &&
	    !open_calls_make_room(recorder, action, slot))
		return NULL;
	if (LIKELY(!is_tail_call && !action->keeps_return)) {
		uintptr_t thunk = thunk_known(*slot);

		if (UNLIKELY(thunk == 0) && !open_calls_first_return(action, *slot, &thunk))
			return NULL;
		if (LIKELY(thunk != 0)) {
			*slot = thunk;
			entry->is_diverted = true;
		}
	}
	struct open_call *call = &recorder->open_calls[recorder->open_count];

	call->mark = (struct call_mark){slot, *slot};
	call->action = action;
	call->depth = STACK_DEPTH_UNKNOWN;
	call->ends_plainly = false;
	return call;
}

ALWAYS_INLINE void open_calls_commit(struct recorder *recorder)
{
	SIGNAL_FENCE();
	recorder->open_count++;
}

bool open_calls_search_within(struct recorder *recorder, struct short_frame frame);
bool open_calls_search_heap(struct recorder *recorder, struct short_frame frame, size_t heap);

/* Whether a hit is to be recorded: not paused, and inside --within if that is given. */
ALWAYS_INLINE bool open_calls_allow(struct recorder *recorder, struct short_frame frame)
{
	return LIKELY(LOAD(run.paused) == 0) &&
	       (LIKELY(!run.has_within) || open_calls_search_within(recorder, frame));
}

/* Whether an allocator of the same heap made this call, directly or not. */
ALWAYS_INLINE bool open_calls_nested(struct recorder *recorder, struct short_frame frame,
				     size_t heap)
{
	const struct heap_share *share = &recorder->heaps[heap];

	return ((uintptr_t)share->wrapped.slot | share->open_calls) != 0 &&
	       open_calls_search_heap(recorder, frame, heap);
}
