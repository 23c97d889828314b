/*
 * Work that is too slow for every hit: reading the clock, updating the timelines and the thread's
 * name. It runs at every hit while hits are rare, and at one in 2,048 while they are dense. Hit
 * path.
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

/* Brings thread names and timelines up to date, as before an exit. */
void hit_flush(void);
