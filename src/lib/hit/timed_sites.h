/*
 * A thread's cache for dispatch_timed: from a timed function's stack and a call that it makes, to
 * all that timing that call needs. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

#define TIMED_SITES 1024U

struct timed_site {
	uintptr_t return_address; /* 0 while the entry is not valid */
	const struct action *action;
	node_id callers_node;  /* the stack of the function that makes the call */
	uint32_t forget_count; /* the walker's, when the entry was made */

	uintptr_t thunk;
	struct profile_calls *counters;
	node_id node; /* for the calls that this call makes */
	struct compact_rule rule;
};

/* The thread must have its table. */
ALWAYS_INLINE struct timed_site *timed_site_at(const struct thread_state *thread,
					       node_id callers_node, uintptr_t return_address)
{
	/* The node is known last, and the next clock reading waits for all this. */
	return &thread->timed_sites[(hash32_bucket((uint32_t)return_address, TIMED_SITES) +
				     callers_node) %
				    TIMED_SITES];
}

/* Without memory for the table, it does nothing. */
void timed_site_add(struct thread_state *thread, struct timed_site site);
