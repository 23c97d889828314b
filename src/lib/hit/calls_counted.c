/*
 * The fast entry of --func and --calls, for a function whose one action counts it under its
 * stack, unsampled. It passes every other case to dispatch.c, with nothing changed.
 */
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

/* `stack` is NULL if the stack cache missed. */
NOINLINE static bool count_call_slow(struct thread_state *thread, const struct action *action,
				     const struct registers *at_entry, struct stack *stack)
{
	struct hit hit = {.thread = thread, .stack = stack};

	if (stack == NULL)
		hit.stack = stack_walk(&thread->walker, &thread->cct, frame_at_entry(at_entry),
				       at_entry);
	(void)record_call(&hit, action, ACCOUNT_SLOW);
	periodic_run_and_leave(thread);
	return false;
}

bool dispatch_counted(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	const struct frame_cursor frame = frame_at_entry(at_entry);
	struct thread_state *thread = enter_if_recording(action, frame.return_slot);

	if (UNLIKELY(thread == NULL))
		return dispatch_enter(at_entry, state);

	struct hit hit = {.thread = thread,
			  .stack = stack_cache_find(&thread->stack_cache, frame, STACK_FINAL)};

	if (UNLIKELY(hit.stack == NULL || thread->ticker <= 0 ||
		     record_call(&hit, action, ACCOUNT_FAST) == NULL))
		return count_call_slow(thread, action, at_entry, hit.stack);
	thread_leave(thread);
	return false;
}
