#include "thread/thread_state.h"

#include "os/syscall.h"
#include "script/script_stack.h"
#include "thread/thread_registry.h"

#include "base/hit_path.h"

/* Signal handlers nested deeper than this, each in a hit, count under [interrupted]. */
#define LEVEL_LIMIT 4

THREAD_LOCAL struct thread_state this_thread;

enum holder {
	HOLDER_CALLS,       /* this hit is a call of our own */
	HOLDER_INTERRUPTED, /* or may be, for all that can be told */
	HOLDER_GONE,
};

/* Gone for sure only on the thread's own stack, with no signal frame between here and the mark. */
static enum holder find_holder(const struct recorder *recorder, struct short_frame frame)
{
	struct stack_memory memory = recorder->walker.memory;

	if (frame.slot == NULL)
		return HOLDER_INTERRUPTED;
	const enum search_result result =
		sites_search(&memory, frame, (const uintptr_t *)recorder->busy);

	if (result == SEARCH_MET_ABOVE_OURS)
		return HOLDER_CALLS;
	return (result == SEARCH_MET || result == SEARCH_MISSED) &&
			       stack_memory_is_own(&memory, (uintptr_t)frame.slot) &&
			       stack_memory_is_own(&memory, recorder->busy)
		       ? HOLDER_GONE
		       : HOLDER_INTERRUPTED;
}

/* The hit that was cut short may have changed a list of open calls but not its tally. */
static void recount_open_calls(struct recorder *recorder)
{
	const struct script_state *script = recorder->script;

	recorder->open_withins = 0;
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		recorder->heaps[i].open_calls = 0;
	for (size_t i = 0; run.is_timed && i < recorder->action_capacity; i++)
		recorder->actions[i].running = 0;
	for (size_t i = 0; i < recorder->open_count; i++) {
		const struct action *action = recorder->open_calls[i].action;

		if (rule_counts_calls(action->kind))
			recorder->actions[action->index].running++;
		else if (action->kind == RULE_WITHIN)
			recorder->open_withins++;
		else
			recorder->heaps[action->heap].open_calls++;
	}
	if (script == NULL || script->run != script_run || script->tenancy != recorder->tenancy)
		return;
	for (size_t i = 0; i < script->open_count; i++)
		recorder->actions[script->open_calls[i].action->index].running++;
}

static struct recorder *first_free_level(struct recorder *recorder, struct short_frame frame,
					 enum absence *why)
{
	for (size_t level = 1; recorder != NULL && recorder->busy != 0; level++) {
		const enum holder holder = find_holder(recorder, frame);

		if (holder == HOLDER_GONE) {
			stack_walker_forget(&recorder->walker);
			recount_open_calls(recorder);
			recorder_unlock(recorder);
		} else if (holder == HOLDER_CALLS || level == LEVEL_LIMIT) {
			*why = holder == HOLDER_CALLS ? ABSENT_UNWANTED : ABSENT_INTERRUPTED;
			return NULL;
		} else {
			recorder = has_current_inner(recorder) ? recorder->inner
							       : tenancy_begin(NULL, recorder);
		}
	}
	return recorder;
}

RARE struct recorder *recorder_prepare(struct short_frame frame, enum absence *why)
{
	*why = ABSENT_UNWANTED;
	if (this_thread.ignoring > 0 || !LOAD(run.is_on))
		return NULL;
	if (LOAD(run.page->token) == 0)
		run_renew_token();

	const uint32_t token = LOAD(run.page->token);
	struct process *process = run_process();

	*why = ABSENT_NO_ROOM;
	if (process == NULL)
		return NULL;
	struct recorder *own =
		this_thread.process == process ? this_thread.own : tenancy_begin(process, NULL);
	struct recorder *recorder = first_free_level(own, frame, why);

	if (recorder == NULL)
		return NULL;
	/* A library was unloaded, and the same words on the stack may mean other frames. */
	if (recorder->token != token)
		stack_walker_forget(&recorder->walker);
	recorder->token = token;
	if (recorder == own) {
		this_thread.ready = own;
		SIGNAL_FENCE();
		this_thread.token = token;
	}
	return recorder;
}

RARE bool recorder_grow_actions(struct recorder *recorder, size_t index)
{
	const size_t old_bytes = recorder->action_capacity * sizeof(*recorder->actions);
	const size_t bytes = ROUND_UP(2 * (index + 1) * sizeof(*recorder->actions), PAGE_BYTES);
	struct action_share *old = recorder->actions;
	struct action_share *actions = sys_map_staggered(bytes);

	if (actions == NULL)
		return false;
	__builtin_memcpy(actions, old, old_bytes);
	recorder->actions = actions;
	SIGNAL_FENCE();
	/* The old ones stay mapped: hit_entry_stackless reads them without marking the recorder
	 * busy.
	 */
	recorder->action_capacity = bytes / sizeof(*actions);
	return true;
}

RARE struct profile_calls *recorder_add_stackless(struct recorder *recorder,
						  const struct action *action)
{
	struct action_share *share = recorder_action(recorder, action);
	const bool allocates = rule_allocates(action->kind);
	const struct leaf leaf = {
		.type = allocates          ? PROFILE_CHUNK_ALLOCATIONS
			: action->is_timed ? PROFILE_CHUNK_TIMES
					   : PROFILE_CHUNK_CALLS,
		.probe = action->record,
	};
	const enum profile_root root =
		sampling_is_on(action->sampling) ? PROFILE_ROOT_EXACT : PROFILE_ROOT_NO_STACK;
	const profile_ref ref = tree_counters(&recorder->tree, root, leaf);

	if (share == NULL || ref == 0)
		return NULL;
	share->stackless = recorder_item(recorder, ref);
	return share->stackless;
}

void hit_ignore_begin(void)
{
	this_thread.ignoring++;
	SIGNAL_FENCE();
	this_thread.ready = NULL;
}

void hit_ignore_end(void)
{
	this_thread.ignoring--;
}
