#include "hit/alloc_clauses.h"

#include "heap/account.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* The child of vfork or posix_spawn shares its parent's memory, but has descriptors of its own. */
static bool is_vfork_child(const struct thread_state *thread)
{
	const profile_ref ref = record_process();

	return ref != 0 && ((const struct profile_process *)thread_item(thread, ref))->pid !=
				   (uint32_t)SYS(getpid);
}

/*
 * An allocation that is passed over usually awaits its return, so that the allocators which it
 * calls count as nested. That would hide the call from the function's next SPEC too.
 */
static bool has_later_case(const struct action *action)
{
	for (const struct action *later = action->next; later != NULL; later = later->next)
		if (rule_allocates(later->kind) && later->heap == action->heap)
			return true;
	return false;
}

bool alloc_clauses_admit(struct hit *hit, const struct action *action, struct call_values *values)
{
	struct thread_state *thread = hit->thread;
	const struct clauses *clauses = action->rule->clauses;

	if (action->clauses->holds_descriptors && is_vfork_child(thread))
		return false;
	if (clauses->condition_count == 0 ||
	    (rule_allocates(action->kind) ? !has_later_case(action) : clauses->decides_at_return))
		return true;

	struct saved_call *saved = saved_call_take(thread);

	if (UNLIKELY(saved == NULL)) {
		count_missed_hit(action, DROP_NO_ROOM, 0);
		return false;
	}
	const bool holds = clauses_begin(thread, clauses, saved, values);

	saved_call_release(thread, saved);
	if (!holds && hit->is_recording)
		count_passed_over(thread, action);
	return holds;
}

bool alloc_clauses_begin(struct hit *hit, const struct pending_return *call,
			 struct call_values *values)
{
	const struct action *action = call->action;

	call->saved->holds = clauses_begin(hit->thread, action->rule->clauses, call->saved, values);
	if (!call->saved->holds && hit->is_recording)
		count_passed_over(hit->thread, action);
	return call->saved->holds && hit->is_recording;
}

/* The label that a block was counted under. */
static profile_ref key_of_block(const struct thread_state *thread, struct block block)
{
	if (block.counters == 0)
		return PROFILE_LABEL_NO_KEY;

	const struct profile_calls *counters = thread_item(thread, block.counters);
	/* These refs are read from the file, which someone may have overwritten. */
	const struct profile_probe *probe = store_map_item(thread->cct.store, counters->probe);
	const struct profile_node *label =
		probe != NULL && (probe->flags & PROFILE_PROBE_KEYED)
			? store_map_item(thread->cct.store, counters->node)
			: NULL;

	return label != NULL ? label->site : PROFILE_LABEL_NO_KEY;
}

/* Returns 0 for a result that means failure. */
static uintptr_t unless_failure(const struct action *action, uintptr_t block,
				struct call_values *values)
{
	const struct operand *failure = &action->rule->clauses->failure;
	const uintptr_t failed = failure->kind != OPERAND_NONE
					 ? (uintptr_t)operand_value(failure, values)
					 : UINTPTR_MAX;

	return block != failed ? block_address(action, block) : 0;
}

static void count_block(struct thread_state *thread, const struct pending_return *call,
			uintptr_t address, struct call_values values)
{
	const struct action *action = call->action;
	const struct rule *rule = action->rule;
	const struct pending_allocation *pending = &call->allocation;
	struct new_block block = {.address = address, .size = pending->size, .pool = pending->pool};
	const uintptr_t returned = values.result;
	bool is_drawn = pending->is_sampled;

	if (!action->clauses->holds_descriptors)
		values.result = address;
	if (operand_needs_return(&rule->pool))
		block.pool = (uintptr_t)operand_value(&rule->pool, &values);
	if (operand_needs_return(&rule->size)) {
		block.size = operand_value(&rule->size, &values);
		is_drawn = allocation_is_drawn(thread, action, block.size);
	}
	values.result = returned;

	struct stack_source source = {.kind = STACK_SKIPPED};

	if (is_drawn) {
		profile_ref label = clauses_label(action, call->saved, &values);

		if (label == 0 && rule->clauses->key_kind == KEY_INHERITED)
			label = key_of_block(thread, pending->old.block);
		source = (struct stack_source){STACK_KNOWN,
					       .node = labelled(thread, pending->node, label)};
	}
	record_alloc_slow(thread, action, &block, &source);
}

static void leave_free(struct thread_state *thread, const struct pending_return *call, bool holds)
{
	const struct pending_allocation *pending = &call->allocation;

	/* A free that took effect is a realloc to no bytes; one that did not, a realloc that
	 * failed. */
	record_resize(thread, pending->heap, pending->old, !holds, 0);
	if (holds && pending->is_counted)
		(void)record_stackless(thread, call->action);
}

static void leave_allocation(struct thread_state *thread, const struct pending_return *call,
			     uintptr_t result, struct call_values *values, bool holds)
{
	const struct action *action = call->action;
	const struct clauses *clauses = action->rule->clauses;
	const struct pending_allocation *pending = &call->allocation;

	for (size_t i = 0; i < MAX_OF(clauses->block_count, 1); i++) {
		struct call_values own = *values;

		own.is_unreadable = false;
		if (clauses->block_count > 0)
			result = (uintptr_t)operand_value(&clauses->blocks[i], &own);

		const bool is_lost = own.is_unreadable;
		const uintptr_t address = is_lost ? 0 : unless_failure(action, result, &own);

		if (i == 0)
			record_resize(thread, pending->heap, pending->old, pending->size, address);
		if (holds && pending->is_counted && is_lost)
			(void)label_add(thread, action, PROFILE_ROOT_NO_STACK,
					PROFILE_LABEL_UNREADABLE, 1);
		else if (holds && pending->is_counted && address != 0)
			count_block(thread, call, address, *values);
	}
}

void alloc_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			 uintptr_t returned, uintptr_t result)
{
	const struct action *action = call->action;
	struct call_values values = values_at_return(thread, call, returned);
	bool holds = call->saved->holds;

	if (action->rule->uses & OPERAND_BIT(OPERAND_TIME))
		values.time_ns = saved_call_elapsed_ns(call->saved);
	if (holds && action->rule->clauses->decides_at_return) {
		holds = clauses_hold_at_return(thread, action->rule->clauses, &values);
		if (!holds && call->allocation.is_counted)
			count_passed_over(thread, action);
	}
	if (action->kind == RULE_FREE)
		leave_free(thread, call, holds);
	else
		leave_allocation(thread, call, result, &values, holds);
	saved_call_release(thread, call->saved);
}
