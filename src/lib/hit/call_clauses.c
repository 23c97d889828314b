#include "hit/call_clauses.h"

#include "hit/calls.h"
#include "hit/clause_state.h"

#include "base/hit_path.h"

/* The `node` of a call that sampling did not draw. */
#define NOT_DRAWN ((node_id)PROFILE_ROOT_EXACT)

ALWAYS_INLINE node_id node_of(struct hit *hit, const struct action *action)
{
	if (!action->takes_stack)
		return PROFILE_ROOT_NO_STACK;
	if (UNLIKELY(sampling_is_on(action->sampling)) &&
	    !sampling_takes(action->sampling, &hit->thread->random, 0))
		return NOT_DRAWN;
	return hit_stack(hit)->node;
}

/* Counts the call under `*node` and its label, which becomes `*node`. NULL if it has no counters.
 */
ALWAYS_INLINE struct profile_calls *count_labelled(struct thread_state *thread,
						   const struct action *action, node_id *node,
						   profile_ref label)
{
	const bool is_sampled = sampling_is_on(action->sampling);
	const struct leaf leaf = {.type = action_counter_type(action), .probe = action->record};

	thread->calls++;
	thread->ticker--;
	if (UNLIKELY(is_sampled)) {
		(void)record_stackless(thread, action);
		if (*node == NOT_DRAWN)
			return NULL;
	}
	*node = labelled(thread, *node, label);

	const profile_ref ref = cct_counters(&thread->cct, *node, leaf);

	if (UNLIKELY(ref == 0)) {
		if (!is_sampled)
			count_dropped(action, DROP_NO_ROOM, 0);
		return NULL;
	}
	struct profile_calls *counters = thread_item(thread, ref);

	counter_add(&counters->count, sampling_weight(action->sampling, 0).count);
	return counters;
}

/* A negative value, such as the result of a write that failed, adds nothing. */
static void add_sum(struct thread_state *thread, const struct action *action, node_id node,
		    uint64_t value)
{
	if ((int64_t)value <= 0)
		return;
	if (sampling_is_on(action->sampling))
		(void)label_add(thread, action, PROFILE_ROOT_EXACT, PROFILE_LABEL_SUM, value);
	if (node != NOT_DRAWN)
		(void)label_add(thread, action, node, PROFILE_LABEL_SUM,
				sampling_weight(action->sampling, value).bytes);
}

/* Returns its counters, and leaves their node in `*node`. */
ALWAYS_INLINE struct profile_calls *count_with_sum(struct thread_state *thread,
						   const struct action *action, node_id *node,
						   struct saved_call *saved,
						   struct call_values *values, bool has_sum)
{
	const uint64_t sum =
		has_sum ? clauses_checked_value(&action->rule->clauses->sum, values) : 0;
	struct profile_calls *counters =
		count_labelled(thread, action, node, clauses_label(action, saved, values));

	if (has_sum)
		add_sum(thread, action, *node, sum);
	return counters;
}

ALWAYS_INLINE bool sums_at_entry(const struct clauses *clauses)
{
	return clauses->sum.kind != OPERAND_NONE && !operand_needs_return(&clauses->sum);
}

void call_clauses_enter(struct hit *hit, const struct action *action)
{
	struct thread_state *thread = hit->thread;
	const struct clauses *clauses = action->rule->clauses;
	struct saved_call *saved = saved_call_take(thread);
	struct call_values values = values_at_entry(hit, action);

	if (UNLIKELY(saved == NULL)) {
		count_missed_hit(action, DROP_NO_ROOM, 0);
		return;
	}
	if (!clauses_begin(thread, clauses, saved, &values)) {
		count_passed_over(thread, action);
		saved_call_release(thread, saved);
		return;
	}
	/* Divert first: the walk must cache the thunk, since that is what later walks will find. */
	struct pending_return *call = action->is_timed || rule_awaits_return(action->rule)
					      ? pending_reserve(hit, action)
					      : NULL;
	struct profile_calls *counters = NULL;
	node_id node = node_of(hit, action);

	if (clauses->decides_at_return)
		saved->undecided = label_add(thread, action, PROFILE_ROOT_NO_STACK,
					     PROFILE_LABEL_UNDECIDED, 1);
	else
		counters = count_with_sum(thread, action, &node, saved, &values,
					  sums_at_entry(clauses));
	if (call == NULL || UNLIKELY(thread_action(thread, action) == NULL)) {
		if (operand_needs_return(&clauses->sum) && !clauses->decides_at_return)
			session_warn(WARN_LOST_SUM);
		saved_call_release(thread, saved);
		return;
	}
	call->node = node;
	call->saved = saved;
	call->timing = calls_start_timing(thread, action, counters, hit->ticks, tick_clock.general);
	if (!action->is_timed)
		saved_call_start_clock(saved, action->rule);
	pending_commit(thread);
}

/* Under --time it is the duration that the report would show. */
static uint64_t duration_of(const struct thread_state *thread, const struct pending_return *call,
			    uint64_t ticks)
{
	struct call_clock clock = thread->clock;

	return call->action->is_timed ? calls_measure(&clock, &call->timing, ticks).total_ns
				      : saved_call_elapsed_ns(call->saved);
}

void call_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			uintptr_t returned, uint64_t ticks)
{
	const struct action *action = call->action;
	const struct clauses *clauses = action->rule->clauses;
	struct call_values values = values_at_return(thread, call, returned);
	struct pending_timing timing = call->timing;
	struct saved_call *saved = call->saved;
	node_id node = call->node;
	bool holds = true;

	if (action->rule->uses & OPERAND_BIT(OPERAND_TIME))
		values.time_ns = duration_of(thread, call, ticks);
	if (clauses->decides_at_return) {
		holds = clauses_hold_at_return(thread, clauses, &values);
		if (holds)
			timing.counters = (struct profile_times *)count_with_sum(
				thread, action, &node, saved, &values,
				clauses->sum.kind != OPERAND_NONE);
		else
			count_passed_over(thread, action);
		if (LIKELY(saved->undecided != NULL))
			counter_add(&saved->undecided->count, UINT64_MAX);
	} else if (operand_needs_return(&clauses->sum)) {
		add_sum(thread, action, node, clauses_checked_value(&clauses->sum, &values));
		if (UNLIKELY(values.is_unreadable && !saved->is_unreadable))
			session_warn(WARN_LOST_SUM);
	}
	if (holds && action->is_timed)
		record_return(thread, action, &timing, ticks, ACCOUNT_SLOW);
	else
		thread->actions[action->index].running--;
	saved_call_release(thread, saved);
}
