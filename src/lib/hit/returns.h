/* Matches the returns that thunks report with a thread's pending entries. Hit path. */
#pragma once

#include "thread/pending_returns.h"

/* For the entry of a call that ended without returning, once it is out of the list. */
void returns_abandon(struct thread_state *thread, const struct pending_return *call);

/* A call whose slot is below `limit` on the same stack was left by an exception or longjmp. */
ALWAYS_INLINE bool return_is_over(const struct thread_state *thread,
				  const struct pending_return *call, const uintptr_t *limit)
{
	const struct stack_memory *memory = &thread->walker.memory;

	return UNLIKELY(call->mark.return_slot < limit) &&
	       (call->mark.return_slot + 1 == limit ||
		(stack_memory_known(memory, (uintptr_t)call->mark.return_slot) &&
		 stack_memory_known(memory, (uintptr_t)limit)));
}

/* So was one further up the thread's own stack whose slot has been used for something else. */
ALWAYS_INLINE bool return_is_overwritten(const struct thread_state *thread,
					 const struct pending_return *call, const uintptr_t *limit)
{
	const struct stack_memory *memory = &thread->walker.memory;

	return stack_memory_known(memory, (uintptr_t)call->mark.return_slot) &&
	       UNLIKELY(*call->mark.return_slot != call->mark.value) &&
	       !thunks_hold(*call->mark.return_slot) &&
	       stack_memory_known(memory, (uintptr_t)limit);
}

/* Call it at a function's entry. */
ALWAYS_INLINE void returns_drop_left(struct thread_state *thread, const uintptr_t *return_slot)
{
	if (thread->pending_count == 0)
		return;
	/* A thunk in the slot means a tail call, and the calls that share it go on. */
	const uintptr_t *limit = thunks_hold(*return_slot) ? return_slot : return_slot + 1;

	while (thread->pending_count > 0 &&
	       (return_is_over(thread, &thread->pending[thread->pending_count - 1], limit) ||
		return_is_overwritten(thread, &thread->pending[thread->pending_count - 1], limit)))
		returns_abandon(thread, &thread->pending[--thread->pending_count]);
}
