/*
 * Which thread has which recorder. Recorders are never freed: a new thread takes over an ended
 * one's. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

/*
 * Sets a recorder up for this thread in `process`; or, given `outer`, for the signal handlers that
 * interrupt that one. NULL when there is no room.
 */
struct recorder *tenancy_begin(struct process *process, struct recorder *outer);

static inline bool has_current_inner(const struct recorder *outer)
{
	return outer->inner != NULL && outer->inner->process == outer->process &&
	       outer->inner->tenancy == outer->tenancy;
}

/* Every recorder there is. An entry may be NULL, or belong to another process's state. */
size_t recorder_count(void);
struct recorder *recorder_at(size_t index);

/* Gives a merged recorder a thread record and a tree of its own. */
bool recorder_start_thread(struct recorder *recorder);

void recorder_refresh_name(struct recorder *recorder);
