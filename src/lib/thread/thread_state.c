#include "thread/thread_state.h"

#include "os/vm.h"

#include "base/hit_path.h"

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
	thread->action_capacity = bytes / sizeof(*actions);
	vm_unmap(old, old_bytes);
	return true;
}

COLD struct profile_calls *thread_add_stackless(struct thread_state *thread,
						const struct action *action)
{
	struct action_local *local = thread_action(thread, action);
	const struct leaf leaf = {.type = action_counter_type(action), .probe = action->record};
	const enum profile_root root =
		sampling_is_on(action->sampling) ? PROFILE_ROOT_EXACT : PROFILE_ROOT_NO_STACK;
	const profile_ref ref = cct_counters(&thread->cct, root, leaf);

	if (local == NULL || ref == 0)
		return NULL;
	local->stackless = thread_item(thread, ref);
	if (action->standard_slot != 0)
		thread->standard_counters[action->standard_slot] = local->stackless;
	return local->stackless;
}
