/*
 * Evaluates a SPEC's if= and key= for one call, for functions and allocators alike: clauses_begin
 * at its entry, clauses_hold_at_return if need be, and clauses_label to count it. Hit path.
 */
#pragma once

#include "hit/arguments.h"
#include "hit/program_memory.h"
#include "session/clock.h"
#include "thread/pending_returns.h"
#include "writer/keys.h"

/* What an action with clauses has beside its rule. */
struct action_clauses {
	uintptr_t symbols[CLAUSES_MAX_SYMBOLS];
	struct key_table keys;
	bool holds_descriptors; /* as its heap does */
};

/* What was read at a call's entry. */
struct saved_call {
	struct saved_call *next_free, *next_made;
	bool is_pending; /* scratch for the search for lost ones */
	bool is_unreadable;
	bool holds;                      /* an allocator's conditions, as far as its entry tells */
	uint64_t start_ticks;            /* if the rule uses `time` */
	struct profile_calls *undecided; /* where the call counts until it returns, or NULL */
	struct profile_calls *sum;       /* where its sum= goes, once it is counted; or NULL */
	/*
	 * A key is interned only once the conditions hold. Calls that are passed over then use up
	 * none of the probe's keys, and their strings stay out of the profile.
	 */
	uint64_t key; /* the number, or the string's length */
	uint64_t values[CLAUSES_MAX_SAVED];
	char text[KEY_MAX_TEXT + 2];
};

/* Where a function's calls with one stack and key were last counted: see call_clauses.c. */
struct cached_counters {
	const struct action *action;
	uint64_t epoch; /* which thread record and tree the rest is of */
	uint64_t key;
	node_id stack;
	node_id node;
	struct profile_calls *calls, *sum; /* `sum` is NULL until it is needed */
};

#define CACHED_COUNTERS 256U

/* Per thread. */
struct clause_state {
	struct saved_call *first_free, *made;
	struct cached_counters cache[CACHED_COUNTERS];
	char string[4096]; /* for a comparison with a glob */
};

struct saved_call *saved_call_take_slow(struct thread_state *thread);

/* NULL when there is no memory. One that is never released is found again when none is left. */
ALWAYS_INLINE struct saved_call *saved_call_take(struct thread_state *thread)
{
	struct saved_call *saved =
		LIKELY(thread->clauses != NULL) ? thread->clauses->first_free : NULL;

	if (UNLIKELY(saved == NULL))
		return saved_call_take_slow(thread);
	thread->clauses->first_free = saved->next_free;
	return saved;
}

ALWAYS_INLINE void saved_call_release(struct thread_state *thread, struct saved_call *saved)
{
	saved->next_free = thread->clauses->first_free;
	SIGNAL_FENCE();
	thread->clauses->first_free = saved;
}

/* Call it as late as possible in the entry, so that `time` holds little of our own. */
ALWAYS_INLINE void saved_call_start_clock(struct saved_call *saved, const struct rule *rule)
{
	if (rule->uses & OPERAND_BIT(OPERAND_TIME))
		saved->start_ticks = clock_ticks();
}

ALWAYS_INLINE uint64_t saved_call_elapsed_ns(const struct saved_call *saved)
{
	const uint64_t ticks = clock_ticks() - saved->start_ticks;

	return (int64_t)ticks > 0 ? clock_to_ns(ticks) : 0;
}

ALWAYS_INLINE struct call_values values_at_entry(const struct hit *hit, const struct action *action)
{
	return (struct call_values){
		.at_entry = hit->registers,
		.stack = &hit->thread->walker.memory,
		.symbols = action->clauses != NULL ? action->clauses->symbols : NULL,
	};
}

ALWAYS_INLINE struct call_values values_at_return(const struct thread_state *thread,
						  const struct pending_return *call,
						  uintptr_t returned)
{
	return (struct call_values){
		.stack = &thread->walker.memory,
		.symbols = call->action->clauses->symbols,
		.saved = call->saved->values,
		.result = returned,
		.is_unreadable = call->saved->is_unreadable,
	};
}

/* An int leaves anything in the upper half of its register, and -1 often arrives as 4294967295. */
ALWAYS_INLINE uint64_t clauses_checked_value(const struct operand *operand,
					     struct call_values *values)
{
	const uint64_t value = operand_value(operand, values);

	if (UNLIKELY(UINT32_MAX - value < 4095) && operand->width == WIDTH_WORD &&
	    (operand->kind == OPERAND_ARGUMENT || operand->kind == OPERAND_RESULT))
		session_warn(WARN_NARROW_VALUE);
	return value;
}

bool condition_matches_string(struct thread_state *thread, const struct condition *condition,
			      struct call_values *values);

ALWAYS_INLINE unsigned condition_compare(struct thread_state *thread,
					 const struct condition *condition,
					 struct call_values *values)
{
	if (UNLIKELY(condition->glob != NULL))
		return condition_matches_string(thread, condition, values) ? COMPARE_EQUAL
									   : COMPARE_LESS;

	const int64_t left = (int64_t)clauses_checked_value(&condition->left, values);
	const int64_t right = (int64_t)clauses_checked_value(&condition->right, values);

	return (unsigned)COMPARE_LESS << ((left >= right) + (left > right));
}

ALWAYS_INLINE bool conditions_hold(struct thread_state *thread, const struct clauses *clauses,
				   struct call_values *values, bool at_return)
{
	/* A value that was saved at the entry may be the one that could not be read. */
	const bool lacks_saved = at_return && values->is_unreadable;
	bool is_unreadable = values->is_unreadable;

	for (size_t i = 0; i < clauses->condition_count; i++) {
		const struct condition *condition = &clauses->conditions[i];

		if (condition->needs_return != at_return)
			continue;
		values->is_unreadable = lacks_saved && condition->has_saved_load;
		if (!(condition_compare(thread, condition, values) & condition->holds_if) &&
		    !values->is_unreadable)
			return false;
		is_unreadable |= values->is_unreadable;
	}
	values->is_unreadable = is_unreadable;
	return true;
}

ALWAYS_INLINE void clauses_read_key(const struct clauses *clauses, struct saved_call *saved,
				    struct call_values *values)
{
	saved->key = clauses_checked_value(&clauses->key, values);
	if (clauses->key_kind != KEY_STRING)
		return;

	const ptrdiff_t length = program_memory_read_string(values->stack, (uintptr_t)saved->key,
							    saved->text, sizeof(saved->text));

	values->is_unreadable |= length < 0;
	saved->key = (uint64_t)length;
}

/* False if a condition fails already. One with a bad address is taken to hold. */
ALWAYS_INLINE bool clauses_begin(struct thread_state *thread, const struct clauses *clauses,
				 struct saved_call *saved, struct call_values *values)
{
	const bool holds = conditions_hold(thread, clauses, values, false);

	/* A realloc that is passed over still needs its values, to end the old block. */
	for (size_t i = 0; i < clauses->saved_count; i++)
		saved->values[i] = clauses_checked_value(&clauses->saved[i], values);
	if (holds && clauses->key.kind != OPERAND_NONE && !operand_needs_return(&clauses->key))
		clauses_read_key(clauses, saved, values);
	saved->is_unreadable = values->is_unreadable;
	saved->undecided = NULL;
	return holds;
}

/* Whether the conditions that needed the return hold. */
ALWAYS_INLINE bool clauses_hold_at_return(struct thread_state *thread,
					  const struct clauses *clauses, struct call_values *values)
{
	return conditions_hold(thread, clauses, values, true);
}

/* The label to count the call under, or 0 for none. Evaluate the other values first. */
profile_ref clauses_label(const struct action *action, struct saved_call *saved,
			  struct call_values *values);

/* The node of the label below a stack's. */
ALWAYS_INLINE node_id labelled(struct thread_state *thread, node_id stack, profile_ref label)
{
	return label != 0 ? cct_child(&thread->cct, stack, label) : stack;
}

/* Adds to the action's plain count under a label. Returns those counters, or NULL. */
struct profile_calls *label_add(struct thread_state *thread, const struct action *action,
				node_id parent, enum profile_label label, uint64_t amount);

ALWAYS_INLINE void count_passed_over(struct thread_state *thread, const struct action *action)
{
	(void)label_add(thread, action, PROFILE_ROOT_NO_STACK, PROFILE_LABEL_PASSED_OVER, 1);
}
