/*
 * Finds the state that a hit records with.
 *
 * A hit in a signal handler may find its thread's state entered by the hit that it interrupted.
 * It then gets a nested state with a tree of its own, and is recorded in full. Hit path.
 */
#pragma once

#include "thread/thread_state.h"
#include "thread/thread_tls.h"

/* This thread's state if it is up to date and not entered, else NULL. */
ALWAYS_INLINE struct thread_state *thread_current_fast(void)
{
	struct thread_state *thread = this_thread()->ready;

	return LIKELY(thread != NULL &&
		      this_thread()->generation == LOAD_ACQUIRE(session.page->generation) &&
		      thread->entered_at == 0)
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

/* Set by src/lib/script: adds a script's pending returns to `action_local.running`. */
extern HIDDEN void (*thread_recount_script)(struct thread_state *thread);
