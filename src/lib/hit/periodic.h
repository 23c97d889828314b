/*
 * What is done now and then rather than at every hit: reading the clock, the timelines, the
 * thread's name. Chores come at every hit while hits are rare, and seldom while they are dense.
 * Hit path.
 */
#pragma once

#include "thread/thread_state.h"

void chores_do(struct recorder *recorder);

/* Ends a hit. */
ALWAYS_INLINE void chores_and_unlock(struct recorder *recorder)
{
	if (UNLIKELY(recorder->until_chores < 0))
		chores_do(recorder);
	recorder_unlock(recorder);
}
