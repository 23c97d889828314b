#include "hit/call_clauses.h"

#include "base/hash.h"
#include "hit/calls.h"
#include "hit/clause_state.h"
#include "hit/entry.h"
#include "hit/left_calls.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

/* The `node` of a call that sampling did not draw. */
#define NOT_DRAWN ((node_id)PROFILE_ROOT_EXACT)

bool call_clauses_await_returns;

ALWAYS_INLINE node_id node_of(struct hit *hit, const struct action *action,
			      const enum account_mode mode)
{
	if (!mode_takes_stack(mode, action))
		return PROFILE_ROOT_NO_STACK;
	if (UNLIKELY(mode_samples(mode, action)) &&
	    !sampling_takes(action->sampling, &hit->thread->random, 0))
		return NOT_DRAWN;
	return hit_stack(hit)->node;
}

ALWAYS_INLINE uint64_t cache_epoch(const struct thread_state *thread)
{
	return (uint64_t)thread->reuse_count << 32 | thread->cct.thread;
}

/*
 * The counters of a stack and a key take three lookups: the key's label, the label's node, and that
 * node's counters. A small cache saves all three. Its key is the number itself if the SPEC's key is
 * one, and else the label.
 */
ALWAYS_INLINE struct cached_counters *cache_entry(const struct thread_state *thread,
						  const struct action *action, node_id stack,
						  uint64_t key, bool *is_valid)
{
	const uint32_t hash = hash32_pair(stack + (action->index << 16), 0) >> 24;
	struct cached_counters *entry =
		&thread->clauses->cache[(hash + key + (key >> 8)) % CACHED_COUNTERS];

	*is_valid = entry->action == action && entry->key == key && entry->stack == stack &&
		    entry->epoch == cache_epoch(thread);
	return entry;
}

/* False when the profile has no room. */
NOINLINE static bool fill_entry(struct thread_state *thread, struct cached_counters *entry,
				struct cached_counters wanted, enum profile_chunk_type type)
{
	const struct leaf leaf = {.type = type, .probe = wanted.action->record};
	const profile_ref ref = cct_counters(&thread->cct, wanted.node, leaf);

	entry->action = NULL;
	SIGNAL_FENCE();
	if (ref == 0)
		return false;
	*entry = (struct cached_counters){
		NULL,        cache_epoch(thread),      wanted.key, wanted.stack,
		wanted.node, thread_item(thread, ref), NULL};
	SIGNAL_FENCE();
	entry->action = wanted.action;
	return true;
}

/* Counts a call that is passed over or undecided. Returns those counters, or NULL. */
ALWAYS_INLINE struct profile_calls *
count_apart(struct thread_state *thread, const struct action *action, enum profile_label label)
{
	bool is_valid;
	struct cached_counters *entry = cache_entry(thread, action, NOT_DRAWN, label, &is_valid);

	if (UNLIKELY(!is_valid) &&
	    !fill_entry(thread, entry,
			(struct cached_counters){
				.action = action,
				.key = label,
				.stack = NOT_DRAWN,
				.node = labelled(thread, PROFILE_ROOT_NO_STACK, label)},
			PROFILE_CHUNK_CALLS)) {
		session_warn(WARN_UNCHECKED_CONDITION);
		return NULL;
	}
	counter_add(&entry->calls->count, 1);
	return entry->calls;
}

/* The entry for the call's stack and key, or NULL when there is no room. */
ALWAYS_INLINE struct cached_counters *find_counters(struct thread_state *thread,
						    const struct action *action, node_id stack,
						    struct saved_call *saved,
						    struct call_values *values)
{
	const struct clauses *clauses = action->rule->clauses;
	const bool is_number = clauses->key_kind == KEY_NUMBER || clauses->key_kind == KEY_HEX;
	profile_ref label = 0;
	bool is_valid;

	if (is_number && UNLIKELY(operand_needs_return(&clauses->key)))
		clauses_read_key(clauses, saved, values);
	if (clauses->key_kind == KEY_STRING || UNLIKELY(values->is_unreadable))
		label = clauses_label(action, saved, values);

	/* No node has the top bit, so it keeps labels apart from numbers. */
	const node_id tagged = stack | (node_id)(label != 0) << 31;
	const uint64_t key = is_number && label == 0 ? saved->key : label;
	struct cached_counters *entry = cache_entry(thread, action, tagged, key, &is_valid);

	if (LIKELY(is_valid))
		return entry;
	if (is_number && label == 0)
		label = clauses_label(action, saved, values);

	const struct cached_counters wanted = {.action = action,
					       .key = key,
					       .stack = tagged,
					       .node = labelled(thread, stack, label)};

	return fill_entry(thread, entry, wanted, action_counter_type(action)) ? entry : NULL;
}

/* A negative value, such as the result of a write that failed, adds nothing. */
ALWAYS_INLINE void add_sum(struct thread_state *thread, const struct action *action,
			   struct profile_calls *sum, uint64_t value)
{
	if ((int64_t)value <= 0)
		return;
	if (UNLIKELY(sampling_is_on(action->sampling)))
		(void)label_add(thread, action, PROFILE_ROOT_EXACT, PROFILE_LABEL_SUM, value);
	if (LIKELY(sum != NULL))
		counter_add(&sum->count, sampling_weight(action->sampling, value).bytes);
}

/* Returns the counters that its time goes to, or NULL, and sets `saved->sum` likewise. */
ALWAYS_INLINE struct profile_calls *count_call(struct thread_state *thread,
					       const struct action *action, node_id stack,
					       struct saved_call *saved, struct call_values *values,
					       bool knows_sum, const enum account_mode mode)
{
	const struct operand *summed = &action->rule->clauses->sum;
	const bool is_sampled = mode_samples(mode, action);
	const uint64_t sum = knows_sum ? clauses_checked_value(summed, values) : 0;
	struct cached_counters *entry =
		stack != NOT_DRAWN ? find_counters(thread, action, stack, saved, values) : NULL;

	calls_count_hit(thread);
	if (UNLIKELY(is_sampled))
		(void)record_stackless(thread, action);
	if (LIKELY(entry != NULL))
		counter_add(&entry->calls->count, mode_weight(mode, action, 0).count);
	else if (!is_sampled)
		count_dropped(action, DROP_NO_ROOM, 0);
	if (summed->kind != OPERAND_NONE) {
		if (entry != NULL && UNLIKELY(entry->sum == NULL))
			entry->sum = label_add(thread, action, entry->node, PROFILE_LABEL_SUM, 0);
		saved->sum = entry != NULL ? entry->sum : NULL;
		if (UNLIKELY(saved->sum == NULL && !is_sampled))
			session_warn(WARN_LOST_SUM);
		add_sum(thread, action, saved->sum, sum);
	}
	return entry != NULL ? entry->calls : NULL;
}

ALWAYS_INLINE bool sums_at_entry(const struct clauses *clauses)
{
	return clauses->sum.kind != OPERAND_NONE && !operand_needs_return(&clauses->sum);
}

/* ACCOUNT_FAST is for an action that takes stacks, unsampled and untimed. It never declines. */
ALWAYS_INLINE void enter(struct hit *hit, const struct action *action, const enum account_mode mode)
{
	const bool is_timed = !(mode & ACCOUNT_FAST) && action->is_timed;
	struct thread_state *thread = hit->thread;
	const struct clauses *clauses = action->rule->clauses;
	struct saved_call *saved = saved_call_take(thread);
	struct call_values values = values_at_entry(hit, action);

	if (UNLIKELY(saved == NULL)) {
		count_missed_hit(action, DROP_NO_ROOM, 0);
		return;
	}
	if (!clauses_begin(thread, clauses, saved, &values)) {
		(void)count_apart(thread, action, PROFILE_LABEL_PASSED_OVER);
		saved_call_release(thread, saved);
		return;
	}
	/* Divert first: the walk must cache the thunk, since that is what later walks will find. */
	struct pending_return *call =
		is_timed || rule_awaits_return(action->rule) ? pending_reserve(hit, action) : NULL;
	struct profile_calls *counters = NULL;
	const node_id node = node_of(hit, action, mode);

	if (clauses->decides_at_return)
		saved->undecided = count_apart(thread, action, PROFILE_LABEL_UNDECIDED);
	else
		counters = count_call(thread, action, node, saved, &values, sums_at_entry(clauses),
				      mode);
	if (call == NULL || UNLIKELY(thread_action(thread, action) == NULL)) {
		if (operand_needs_return(&clauses->sum) && !clauses->decides_at_return)
			session_warn(WARN_LOST_SUM);
		saved_call_release(thread, saved);
		return;
	}
	call->node = node;
	call->saved = saved;
	call->path = (mode & ACCOUNT_FAST) && hit->is_diverted ? RETURN_CLAUSES : RETURN_SLOW;
	if (call->path == RETURN_CLAUSES && UNLIKELY(!call_clauses_await_returns))
		call_clauses_await_returns = true;
	if (is_timed) {
		call->timing = calls_start_timing(thread, action, counters, hit->ticks,
						  tick_clock.general);
	} else {
		thread->actions[action->index].running++;
		saved_call_start_clock(saved, action->rule);
	}
	pending_commit(thread);
}

void call_clauses_enter(struct hit *hit, const struct action *action)
{
	enter(hit, action, ACCOUNT_SLOW);
}

bool dispatch_clauses(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct hit hit = {.registers = at_entry, .frame = frame_at_entry(at_entry)};

	/* The entry may be that of an earlier session's action. */
	if (UNLIKELY(action == NULL || action->clauses == NULL) ||
	    UNLIKELY((hit.thread = enter_if_recording(action, hit.frame.return_slot)) == NULL))
		return dispatch_enter(at_entry, state);
	returns_begin_hit(&hit);
	enter(&hit, action, ACCOUNT_FAST);
	periodic_run_and_leave(hit.thread);
	return hit.is_diverted;
}

/* Under --time it is the duration that the report would show. */
NOINLINE static uint64_t duration_of(const struct thread_state *thread,
				     const struct pending_return *call, uint64_t ticks)
{
	struct call_clock clock = thread->clock;

	return call->action->is_timed ? calls_measure(&clock, &call->timing, ticks).total_ns
				      : saved_call_elapsed_ns(call->saved);
}

/* `counters` are those of a call that was counted at its return. */
NOINLINE static void add_time(struct thread_state *thread, const struct pending_return *call,
			      struct profile_calls *counters, uint64_t ticks)
{
	struct pending_timing timing = call->timing;

	if (call->action->rule->clauses->decides_at_return)
		timing.counters = (struct profile_times *)counters;
	record_return(thread, call->action, &timing, ticks, ACCOUNT_SLOW);
}

ALWAYS_INLINE void leave(struct thread_state *thread, const struct pending_return *call,
			 uintptr_t returned, uint64_t ticks, const enum account_mode mode)
{
	const struct action *action = call->action;
	const struct clauses *clauses = action->rule->clauses;
	struct call_values values = values_at_return(thread, call, returned);
	struct profile_calls *counters = NULL;
	struct saved_call *saved = call->saved;
	bool holds = true;

	if (action->rule->uses & OPERAND_BIT(OPERAND_TIME))
		values.time_ns = duration_of(thread, call, ticks);
	if (clauses->decides_at_return) {
		holds = clauses_hold_at_return(thread, clauses, &values);
		if (holds)
			counters = count_call(thread, action, call->node, saved, &values,
					      clauses->sum.kind != OPERAND_NONE, mode);
		else
			(void)count_apart(thread, action, PROFILE_LABEL_PASSED_OVER);
		if (LIKELY(saved->undecided != NULL))
			counter_add(&saved->undecided->count, UINT64_MAX);
	} else if (operand_needs_return(&clauses->sum)) {
		add_sum(thread, action, saved->sum, clauses_checked_value(&clauses->sum, &values));
		if (UNLIKELY(values.is_unreadable && !saved->is_unreadable))
			session_warn(WARN_LOST_SUM);
	}
	if (holds && !(mode & ACCOUNT_FAST) && action->is_timed)
		add_time(thread, call, counters, ticks);
	else
		thread->actions[action->index].running--;
	saved_call_release(thread, saved);
}

void call_clauses_leave(struct thread_state *thread, const struct pending_return *call,
			uintptr_t returned, uint64_t ticks)
{
	leave(thread, call, returned, ticks, ACCOUNT_SLOW);
}

void call_clauses_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned)
{
	struct thread_state *thread = thread_enter_fast(return_slot);

	if (LIKELY(thread != NULL) && LIKELY(thread->pending_count != 0)) {
		const struct pending_return *call = &thread->pending[thread->pending_count - 1];

		if (LIKELY(call->path == RETURN_CLAUSES) &&
		    LIKELY(pending_is_returning(call, return_slot))) {
			thread->pending_count--;
			leave(thread, call, returned, 0, ACCOUNT_FAST);
			periodic_run_and_leave(thread);
			return;
		}
	}
	if (thread != NULL)
		thread_leave(thread);
	dispatch_return_slow(return_slot, bp, returned, 0);
}
