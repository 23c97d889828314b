/*
 * Hands each thread a state, and lists them. States are never freed: a new thread reuses that of
 * an ended one, with its tree of stacks. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

/*
 * Sets a state up for this thread in `process`; or, given `outer`, for the signal handlers that
 * interrupt a hit on that one. NULL when there is no room.
 */
struct thread_state *thread_acquire(struct process_state *process, struct thread_state *outer);

/* Whether `outer->nested` is set up for the thread that has `outer` now. */
static inline bool has_current_nested(const struct thread_state *outer)
{
	return outer->nested != NULL && outer->nested->process == outer->process &&
	       outer->nested->reuse_count == outer->reuse_count;
}

/* Every state there is. An entry may be NULL, or be left from before a fork or another session. */
size_t thread_registry_count(void);
struct thread_state *thread_registry_at(size_t index);

/* Makes a state that no hit is using forget its session. */
void thread_detach(struct thread_state *thread);

/* Copies the calling thread's name into its record, if it has one of its own. */
void thread_refresh_name(void);

/* The calling thread's recorded calls and allocations in this session, and the latter's bytes. */
void thread_hit_counts(uint64_t *hits, uint64_t *bytes);
