#include "thread/thread_state.h"

#include "os/vm.h"
#include "script/script_stack.h"
#include "thread/ignore.h"
#include "thread/thread_registry.h"

#include "base/hit_path.h"

/* Signal handlers nested deeper than this, each in a hit, count under [interrupted]. */
#define LEVEL_LIMIT 4

THREAD_LOCAL struct thread_tls this_thread;

enum holder {
	HOLDER_CALLS,       /* this hit is a call of our own */
	HOLDER_INTERRUPTED, /* or may be, for all that can be told */
	HOLDER_GONE,
};

/* Gone for sure only on the thread's own stack, with no signal frame between here and the mark. */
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

/* The hit that was cut short may have changed a list of open calls but not its tally. */
static void recount_pending(struct thread_state *thread)
{
	const struct script_state *script = thread->script;

	thread->pending_withins = 0;
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		thread->heaps[i].pending = 0;
	for (size_t i = 0; session.is_timed && i < thread->action_capacity; i++)
		thread->actions[i].running = 0;
	for (size_t i = 0; i < thread->pending_count; i++) {
		const struct action *action = thread->pending[i].action;

		if (rule_counts_calls(action->kind))
			thread->actions[action->index].running++;
		else if (action->kind == RULE_WITHIN)
			thread->pending_withins++;
		else
			thread->heaps[action->heap].pending++;
	}
	if (script == NULL || script->session != script_session ||
	    script->reuse_count != thread->reuse_count)
		return;
	for (size_t i = 0; i < script->pending_count; i++)
		thread->actions[script->pending[i].action->index].running++;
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
	if (this_thread.ignoring > 0 || !LOAD_ACQUIRE(session.is_on))
		return NULL;
	if (LOAD_ACQUIRE(session.page->generation) == 0)
		session_bump_generation();

	const uint32_t generation = LOAD_ACQUIRE(session.page->generation);
	struct process_state *process = session_process();

	*why = DROP_NO_ROOM;
	if (process == NULL)
		return NULL;
	struct thread_state *own =
		this_thread.process == process ? this_thread.own : thread_acquire(process, NULL);
	struct thread_state *thread = first_free_level(own, frame, why);

	if (thread == NULL)
		return NULL;
	/* A library was unloaded, and the same words on the stack may mean other frames. */
	if (thread->generation != generation)
		stack_walker_forget(&thread->walker);
	thread->generation = generation;
	if (thread == own) {
		this_thread.ready = own;
		SIGNAL_FENCE();
		this_thread.generation = generation;
	}
	return thread;
}

COLD bool thread_grow_actions(struct thread_state *thread, size_t index)
{
	const size_t old_bytes = thread->action_capacity * sizeof(*thread->actions);
	const size_t bytes = ROUND_UP(2 * (index + 1) * sizeof(*thread->actions), PAGE_BYTES);
	struct action_local *old = thread->actions;
	struct action_local *actions = vm_map_staggered(bytes);

	if (actions == NULL)
		return false;
	__builtin_memcpy(actions, old, old_bytes);
	thread->actions = actions;
	SIGNAL_FENCE();
	/* The old ones stay mapped: hit_entry_stackless reads them without marking the recorder
	 * busy.
	 */
	thread->action_capacity = bytes / sizeof(*actions);
	return true;
}

COLD struct profile_calls *thread_add_stackless(struct thread_state *thread,
						const struct action *action)
{
	struct action_local *local = thread_action(thread, action);
	const bool allocates = rule_allocates(action->kind);
	const struct leaf leaf = {
		.type = allocates          ? PROFILE_CHUNK_ALLOCATIONS
			: action->is_timed ? PROFILE_CHUNK_TIMES
					   : PROFILE_CHUNK_CALLS,
		.probe = action->record,
	};
	const enum profile_root root =
		sampling_is_on(action->sampling) ? PROFILE_ROOT_EXACT : PROFILE_ROOT_NO_STACK;
	const profile_ref ref = cct_counters(&thread->cct, root, leaf);

	if (local == NULL || ref == 0)
		return NULL;
	local->stackless = thread_item(thread, ref);
	return local->stackless;
}

void thread_ignore_begin(void)
{
	this_thread.ignoring++;
	SIGNAL_FENCE();
	this_thread.ready = NULL;
}

void thread_ignore_end(void)
{
	this_thread.ignoring--;
}
