/* The hits of a --func that has if=, key= or sum=. Hit path. */
#pragma once

#include "thread/pending_returns.h"

void call_clauses_enter(struct hit *hit, const struct action *action);
/* For an action that takes stacks, unsampled and untimed. */
void call_clauses_enter_fast(struct hit *hit, const struct action *action);
void call_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			uintptr_t returned, uint64_t ticks);
