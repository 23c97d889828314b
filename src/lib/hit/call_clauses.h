/* The hits of a --func that has if=, key= or sum=. Hit path. */
#pragma once

#include "thread/pending_returns.h"

void call_clauses_enter(struct hit *hit, const struct action *action);
void call_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			uintptr_t returned, uint64_t ticks);

/* Set once dispatch_clauses has diverted a return, so that call_clauses_return is worth trying. */
extern HIDDEN bool call_clauses_await_returns;

/* Takes any return, as dispatch_return_slow does. It is quickest for a call of dispatch_clauses. */
void call_clauses_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned);
