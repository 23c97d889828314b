#include "thread/thread_current.h"

#include "thread/pending_returns.h"
#include "thread/thread_registry.h"
#include "writer/bus_error.h"

#include "base/hit_path.h"

/* Signal handlers nested deeper than this, each in a hit, count under [interrupted]. */
#define LEVEL_LIMIT 4

void (*thread_recount_script)(struct thread_state *thread);

/* What became of the hit that entered a state and has not left it. */
enum holder {
	HOLDER_CALLS,       /* it is running, and itself called the probed function */
	HOLDER_INTERRUPTED, /* a signal handler interrupted it, or the stack does not tell */
	HOLDER_GONE,        /* a signal handler left it by longjmp */
};

/* HOLDER_GONE needs proof: a walk on the thread's own stack that meets no signal frame. */
static enum holder find_holder(const struct thread_state *thread, struct frame_cursor frame)
{
	struct stack_memory memory = thread->walker.memory;

	if (frame.return_slot == NULL)
		return HOLDER_INTERRUPTED;
	const enum search_result result =
		stack_search(&memory, frame, (const uintptr_t *)thread->entered_at);

	if (result == SEARCH_MET_ABOVE_OURS)
		return HOLDER_CALLS;
	return (result == SEARCH_MET || result == SEARCH_MISSED) &&
			       stack_memory_is_own(&memory, (uintptr_t)frame.return_slot) &&
			       stack_memory_is_own(&memory, thread->entered_at)
		       ? HOLDER_GONE
		       : HOLDER_INTERRUPTED;
}

/* A hit that was left by longjmp may have changed the list of pending returns, but not its sums. */
static void recount_pending(struct thread_state *thread)
{
	thread->pending_withins = 0;
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		thread_heap(thread, i)->pending = 0;
	for (size_t i = 0; session.is_timed && i < thread->action_capacity; i++)
		thread->actions[i].running = 0;
	for (size_t i = 0; i < thread->pending_count; i++) {
		const struct action *action = thread->pending[i].action;

		if (rule_counts_calls(action->kind))
			thread->actions[action->index].running++;
		else if (action->kind == RULE_WITHIN)
			thread->pending_withins++;
		else
			thread_heap(thread, action->heap)->pending++;
	}
	for (size_t i = 0; i < thread->parked.capacity; i++)
		if (thread->parked.table[i].mark.return_slot != NULL)
			thread->actions[thread->parked.table[i].action->index].running++;
	if (thread->script != NULL)
		thread_recount_script(thread);
}

static struct thread_state *first_free_level(struct thread_state *thread, struct frame_cursor frame,
					     enum drop_reason *why)
{
	for (size_t level = 1; thread != NULL && thread->entered_at != 0; level++) {
		const enum holder holder = find_holder(thread, frame);

		if (holder == HOLDER_GONE) {
			stack_walker_forget(&thread->walker);
			recount_pending(thread);
			thread_leave(thread);
		} else if (holder == HOLDER_CALLS || level == LEVEL_LIMIT) {
			*why = holder == HOLDER_CALLS ? DROP_UNWANTED : DROP_INTERRUPTED;
			return NULL;
		} else {
			thread = has_current_nested(thread) ? thread->nested
							    : thread_acquire(NULL, thread);
		}
	}
	return thread;
}

COLD struct thread_state *thread_current_slow(struct frame_cursor frame, enum drop_reason *why)
{
	*why = DROP_UNWANTED;
	if (this_thread()->ignoring > 0 || !LOAD_ACQUIRE(session.is_on))
		return NULL;
	/* Only a fork zeroes the generation. */
	if (LOAD_ACQUIRE(session_page.generation) == 0 && session.options->no_children)
		return NULL;
	if (LOAD_ACQUIRE(session_page.generation) == 0)
		session_bump_generation();
	bus_error_unblock(&this_thread()->bus_mask);

	const uint32_t generation = LOAD_ACQUIRE(session_page.generation);
	struct process_state *process = session_process();

	*why = DROP_NO_ROOM;
	if (process == NULL)
		return NULL;
	struct thread_state *own =
		this_thread()->process == process && this_thread()->own->process == process
			? this_thread()->own
			: thread_acquire(process, NULL);
	struct thread_state *thread = first_free_level(own, frame, why);

	if (thread == NULL)
		return NULL;
	/* After a dlclose, a cached return address may belong to another function. */
	if (thread->generation != generation)
		stack_walker_forget(&thread->walker);
	thread->generation = generation;
	if (thread == own) {
		this_thread()->ready = own;
		SIGNAL_FENCE();
		this_thread()->generation = generation;
	}
	return thread;
}

COLD struct thread_state *thread_enter_slow(struct frame_cursor frame, const void *stack_position,
					    enum drop_reason *why)
{
	for (;;) {
		struct thread_state *thread = thread_current(frame, why);

		if (thread == NULL)
			return NULL;
		thread_enter(thread, stack_position);
		if (thread->generation == LOAD_ACQUIRE(session_page.generation))
			return thread;
		thread_leave(thread);
	}
}
