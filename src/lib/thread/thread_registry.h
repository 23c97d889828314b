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
struct thread_state *thread_acquire(struct process_state *process, struct thread_state *outer);

static inline bool has_current_nested(const struct thread_state *outer)
{
	return outer->nested != NULL && outer->nested->process == outer->process &&
	       outer->nested->reuse_count == outer->reuse_count;
}

/* Every recorder there is. An entry may be NULL, or belong to another process's state. */
size_t thread_registry_count(void);
struct thread_state *thread_registry_at(size_t index);

/* Gives a merged recorder a thread record and a tree of its own. */
bool thread_start_record(struct thread_state *thread);

void thread_read_name(struct thread_state *thread);

/* This thread's recorded calls and allocations in this run, and the bytes of the latter. */
void thread_hit_counts(uint64_t *hits, uint64_t *bytes);

/* Reads this thread's name again; a thread that is about to end should. Hit path. */
void thread_refresh_name(void);
