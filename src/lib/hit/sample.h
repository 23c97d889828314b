/* The samples of --cpu, --wall and trapprof_sample. Hit path. */
#pragma once

#include "thread/thread_state.h"

/* Adds a sample of `weight` to a stack, with the thread state entered. */
void record_sample(struct thread_state *thread, profile_ref probe, node_id node, uint64_t weight);

/* Adds `weight` to the stack of `context`, or of the caller if that is NULL. */
void hit_sample(profile_ref probe, ucontext_t *context, uint64_t weight);
