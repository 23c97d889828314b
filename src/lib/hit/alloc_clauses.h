/* What alloc_generic.c does differently for a SPEC that has clauses. Hit path. */
#pragma once

#include "hit/clause_state.h"

/* The address under which the shadow knows the block that the program names by `value`. */
ALWAYS_INLINE uintptr_t block_address(const struct action *action, uintptr_t value)
{
	if (LIKELY(action->clauses == NULL) || !action->clauses->holds_descriptors)
		return value;
	/* 0 is a descriptor like any other, and a negative int is none. */
	return (int)value >= 0 ? ((uintptr_t)(int)value + 1) * 16 : 0;
}

/* Whether a free's if= must wait for the return. */
ALWAYS_INLINE bool free_awaits_return(const struct action *action)
{
	return action->clauses != NULL && action->rule->clauses->decides_at_return;
}

/* False if the hit is to be left alone, as a free or a reset is when its if= fails. */
bool alloc_clauses_admit(struct hit *hit, const struct action *action, struct call_values *values);

/* Evaluates what it can at the entry of a call whose `saved` is set. False if it is not counted. */
bool alloc_clauses_begin(struct hit *hit, const struct pending_return *call,
			 struct call_values *values);

/* Does all the accounting of the return. `result` is the block, unless result=VALUE gives that. */
void alloc_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			 uintptr_t returned, uintptr_t result);
