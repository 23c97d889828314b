/*
 * Captures the blocks of any allocator that a SPEC describes: its arguments at the entry, and its
 * result through a return thunk. heap/account.h does the accounting. Hit path.
 */
#pragma once

#include "thread/pending_returns.h"

/* For an action of an alloc, realloc, free or reset. */
void allocator_enter(struct hit *hit, const struct action *action);
void allocator_leave(struct thread_state *thread, const struct pending_return *call,
		     uintptr_t returned);

/* For a call that was left by an exception or longjmp: it allocated nothing. */
void allocator_abandon(struct thread_state *thread, const struct pending_return *call);

/* For a return without a pending entry: if the thunk is an allocator's, it counts as dropped. */
void allocator_count_lost(uintptr_t thunk, uintptr_t returned);

/* count_missed_hit, with the size from the arguments. */
void allocator_count_missed(const struct registers *at_entry, const struct action *action,
			    enum drop_reason why);
