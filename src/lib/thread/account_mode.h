/*
 * The instances of record_alloc, record_free, record_call and record_return. A fast entry calls
 * the ACCOUNT_FAST instance, and the slow one if that declines. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

enum account_mode {
	/* Handles every case, and counts what it cannot record as dropped. */
	ACCOUNT_SLOW = 0,
	/* Handles the common case. In any other it declines, before it has changed a count. */
	ACCOUNT_FAST = 1 << 0,
	/* These tell ACCOUNT_FAST what the slow instance reads from the action. */
	ACCOUNT_SAMPLED = 1 << 1, /* the common case is then a hit that is not drawn */
	ACCOUNT_NO_STACK = 1 << 2,
	ACCOUNT_SCANNED = 1 << 3,  /* --scan */
	ACCOUNT_STANDARD = 1 << 4, /* the heap is malloc's */
};

ALWAYS_INLINE bool mode_samples(const enum account_mode mode, const struct action *action)
{
	return mode & ACCOUNT_FAST ? mode & ACCOUNT_SAMPLED : sampling_is_on(action->sampling);
}

ALWAYS_INLINE bool mode_takes_stack(const enum account_mode mode, const struct action *action)
{
	return mode & ACCOUNT_FAST ? !(mode & ACCOUNT_NO_STACK) : action->takes_stack;
}

ALWAYS_INLINE struct heap_local *mode_heap(const enum account_mode mode,
					   struct thread_state *thread, const struct action *action)
{
	return mode & ACCOUNT_STANDARD ? &thread->standard_heap : thread_heap(thread, action->heap);
}

ALWAYS_INLINE struct weight mode_weight(const enum account_mode mode, const struct action *action,
					uint64_t size)
{
	return mode_samples(mode, action) ? sampling_weight(action->sampling, size)
					  : (struct weight){1, size};
}

/* As thread_stackless. ACCOUNT_FAST gets NULL unless the counters exist already. */
ALWAYS_INLINE struct profile_calls *mode_stackless(const enum account_mode mode,
						   struct thread_state *thread,
						   const struct action *action)
{
	if (!(mode & ACCOUNT_FAST))
		return thread_stackless(thread, action);
	if ((mode & ACCOUNT_STANDARD) &&
	    LIKELY(thread->standard_counters[action->standard_slot] != NULL))
		return thread->standard_counters[action->standard_slot];
	return LIKELY(action->index < thread->action_capacity)
		       ? thread->actions[action->index].stackless
		       : NULL;
}

/* For a hit without counters. ACCOUNT_FAST gets false; else it is counted as dropped. */
ALWAYS_INLINE bool decline_or_drop(const enum account_mode mode, const struct action *action,
				   uint64_t bytes)
{
	if (mode & ACCOUNT_FAST)
		return false;
	count_dropped(action, DROP_NO_ROOM, bytes);
	return true;
}

/* Counts a hit that gets no stack. Returns its counters, or NULL if there is no room for them. */
ALWAYS_INLINE struct profile_calls *record_stackless(struct thread_state *thread,
						     const struct action *action)
{
	struct profile_calls *counters = thread_stackless(thread, action);

	if (LIKELY(counters != NULL))
		counter_add(&counters->count, 1);
	else
		count_dropped(action, DROP_NO_ROOM, 0);
	return counters;
}
