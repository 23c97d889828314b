/* Live bytes over time, as a bounded list of moments in each heap's record. Hit path. */
#pragma once

#include "session/session.h"

/*
 * Brings the last moment of each heap up to `now`, unless another thread is at it. `locker` names
 * the caller for heap_try_lock. Without `is_flush`, a heap that was updated lately is skipped.
 */
void timeline_update(struct process_state *process, const void *locker, uint64_t now,
		     bool is_flush);
