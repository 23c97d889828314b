/*
 * Finds the state that a hit records with.
 *
 * A hit in a signal handler may find its thread's state entered by the hit that it interrupted.
 * It then gets a nested state with a tree of its own, and is recorded in full. Hit path.
 */
#pragma once

#include "thread/thread_state.h"
#include "thread/thread_tls.h"

ALWAYS_INLINE bool thread_is_up_to_date(const struct thread_tls *tls)
{
	const uint32_t generation = LOAD_ACQUIRE(session_page.generation);

	return tls->generation == generation;
}

/* This thread's state if it is up to date and not entered, else NULL. */
ALWAYS_INLINE struct thread_state *thread_current_fast(void)
{
	const struct thread_tls *tls = this_thread_if_known();
	struct thread_state *thread = LIKELY(tls != NULL) ? tls->ready : NULL;

	return LIKELY(thread != NULL && thread_is_up_to_date(tls) && thread->entered_at == 0)
		       ? thread
		       : NULL;
}

/*
 * Sets up, refreshes or nests the state as needed. Returns NULL, and sets `why`, if there is none.
 * `frame` is the hit's; a caller that is known to be a signal handler passes a zeroed one.
 */
struct thread_state *thread_current_slow(struct frame_cursor frame, enum drop_reason *why);

ALWAYS_INLINE struct thread_state *thread_current(struct frame_cursor frame, enum drop_reason *why)
{
	struct thread_state *thread = thread_current_fast();

	return LIKELY(thread != NULL) ? thread : thread_current_slow(frame, why);
}

/*
 * These find the state and enter it. They check the generation afterwards, so hit_stop either sees
 * the state entered, or the hit sees the session ended: only then may a hit use a session's memory.
 */
ALWAYS_INLINE struct thread_state *thread_enter_fast(const void *stack_position)
{
	const struct thread_tls *tls = this_thread_if_known();
	struct thread_state *thread = LIKELY(tls != NULL) ? tls->ready : NULL;

	if (UNLIKELY(thread == NULL || thread->entered_at != 0))
		return NULL;
	thread_enter(thread, stack_position);
	if (LIKELY(thread_is_up_to_date(tls)))
		return thread;
	thread_leave(thread);
	return NULL;
}

struct thread_state *thread_enter_slow(struct frame_cursor frame, const void *stack_position,
				       enum drop_reason *why);

ALWAYS_INLINE struct thread_state *thread_enter_current(struct frame_cursor frame,
							enum drop_reason *why)
{
	struct thread_state *thread = thread_enter_fast(frame.return_slot);

	return LIKELY(thread != NULL) ? thread : thread_enter_slow(frame, frame.return_slot, why);
}

/* Set by src/lib/script: adds a script's pending returns to `action_local.running`. */
extern HIDDEN void (*thread_recount_script)(struct thread_state *thread);
