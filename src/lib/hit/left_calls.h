/* Drops the pending entries of calls that an exception or a longjmp has left. Hit path. */
#pragma once

#include "patch/probe.h"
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

/*
 * So was one further up the thread's own stack whose slot has been used for something else. A
 * signal may come while an entry passes the stub's address to the thunk in that slot.
 */
ALWAYS_INLINE bool return_is_overwritten(const struct thread_state *thread,
					 const struct pending_return *call, const uintptr_t *limit)
{
	const struct stack_memory *memory = &thread->walker.memory;

	if (!stack_memory_known(memory, (uintptr_t)call->mark.return_slot) ||
	    LIKELY(*call->mark.return_slot == call->mark.value))
		return false;
	uintptr_t word = *call->mark.return_slot;
	size_t pushed;

	return !thunks_hold(word) && stack_memory_known(memory, (uintptr_t)limit) &&
	       !probe_original_pc(&word, &pushed);
}

/* Call it at a function's entry. It drops the entries of calls that were left. */
ALWAYS_INLINE void returns_begin_hit(const struct hit *hit)
{
	struct thread_state *thread = hit->thread;
	const uintptr_t *return_slot = hit->frame.return_slot;

	(void)stack_memory_is_own(&thread->walker.memory, (uintptr_t)return_slot);
	if (thread->pending_count == 0)
		return;
	/* A thunk in the slot means a tail call, and the calls that share it go on. */
	const uintptr_t *limit = thunks_hold(*return_slot) ? return_slot : return_slot + 1;

	while (thread->pending_count > 0 &&
	       (return_is_over(thread, &thread->pending[thread->pending_count - 1], limit) ||
		return_is_overwritten(thread, &thread->pending[thread->pending_count - 1], limit)))
		returns_abandon(thread, &thread->pending[--thread->pending_count]);
}
