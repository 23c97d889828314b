#include "hit/left_calls.h"

#include "hit/alloc_generic.h"

#include "base/hit_path.h"

COLD void returns_abandon(struct thread_state *thread, const struct pending_return *call)
{
	pending_note_left(thread, call->mark.value);
	if (rule_counts_calls(call->action->kind))
		thread->actions[call->action->index].running--;
	else if (call->action->kind == RULE_WITHIN)
		thread->pending_withins--;
	else
		allocator_abandon(thread, call);
}
