/*
 * What is done now and then rather than at every hit: reading the clock, the timelines, the
 * thread's name. Chores come at every hit while hits are rare, and seldom while they are dense.
 * Hit path.
 */
#pragma once

#include "thread/thread_state.h"

void periodic_run(struct thread_state *thread);

/* Ends a hit. */
ALWAYS_INLINE void periodic_run_and_leave(struct thread_state *thread)
{
	if (UNLIKELY(thread->ticker < 0))
		periodic_run(thread);
	thread_leave(thread);
}

/* Brings thread names and timelines up to date, as before an exit. Hit path. */
void hit_flush(void);
