/* Picks the cheapest way in that serves a probe's actions. */
#include "hit/entry.h"
#include "hit/probe_state.h"
#include "hit/x86/layout.h"
#include "thread/thread_state.h"

#define STANDARD_ARGUMENTS 3

typedef void entry_point(void);

_Static_assert(offsetof(struct probe, resume) == WORD_BYTES, "the entries rely on it");

#ifdef __x86_64__
/* False unless the operand is absent or one of the first arguments, as it stands. */
static bool argument_number(const struct operand *operand, uint8_t *number)
{
	*number = operand->kind == OPERAND_ARGUMENT ? (uint8_t)operand->value : 0;
	return operand->kind == OPERAND_NONE ||
	       (operand->kind == OPERAND_ARGUMENT && operand->value <= STANDARD_ARGUMENTS &&
		operand->width == WIDTH_WORD && !operand->is_strlen);
}

static bool read_signature(const struct rule *rule, struct standard_signature *signature)
{
	const struct operand *size = rule->size.operands;

	*signature = (struct standard_signature){0};
	if (rule->kind == RULE_FREE)
		return argument_number(&rule->pointer, &signature->pointer);
	if (rule->size.count == 0 || rule->size.count > 2 || rule->pool.kind != OPERAND_NONE ||
	    session.heaps[rule->heap].has_resets || !argument_number(&size[0], &signature->size))
		return false;
	if (rule->size.count == 2 &&
	    (size[1].starts_term || !argument_number(&size[1], &signature->factor)))
		return false;
	if (rule->kind == RULE_REALLOC)
		return rule->result.kind == OPERAND_NONE &&
		       argument_number(&rule->pointer, &signature->pointer);
	return rule->kind == RULE_ALLOC && argument_number(&rule->result, &signature->result);
}

/* NULL if the signature has no short way. */
static entry_point *sampled_entry(struct standard_signature signature)
{
	if (signature.result != 0 || signature.pointer > 1)
		return NULL;
	if (signature.size == 0)
		return signature.pointer == 1 ? hit_entry_sampled_free : NULL;
	if (signature.factor == 0 && signature.size == signature.pointer + 1)
		return signature.pointer == 0 ? hit_entry_sampled_malloc
					      : hit_entry_sampled_realloc;
	return hit_entry_sampled_alloc;
}

static entry_point *entry_for_one(struct probe_state *state, const struct action *action)
{
	if (rule_counts_calls(action->kind) && !action->takes_stack && !action->is_timed &&
	    !session.has_within) {
		state->counted_action = action->index;
		return hit_entry_stackless;
	}
	if (rule_counts_calls(action->kind) && action->takes_stack &&
	    !sampling_is_on(action->sampling) && !session.has_within &&
	    !(action->is_timed && action->keeps_return))
		return action->is_timed ? hit_entry_timed : hit_entry_counted;
	if (!state->has_standard_abi || !read_signature(action->rule, &state->signature))
		return hit_entry_general;
	if (sampling_is_on(session.allocation_sampling) && !session.has_within &&
	    sampled_entry(state->signature) != NULL)
		return sampled_entry(state->signature);
	if (action->kind == RULE_FREE)
		return hit_entry_free;
	return action->kind == RULE_ALLOC ? hit_entry_alloc : hit_entry_realloc;
}

#define HOLDS(offset, type, field) _Static_assert((offset) == offsetof(type, field), #offset)
HOLDS(PROBE_RESUME, struct probe, resume);
HOLDS(PROBE_COUNTED_ACTION, struct probe_state, counted_action);
HOLDS(SESSION_PAGE, struct session, page);
HOLDS(SESSION_PAUSED, struct session, paused);
HOLDS(0, struct session_page, generation);
HOLDS(THREAD_READY, struct thread_tls, ready);
HOLDS(THREAD_GENERATION, struct thread_tls, generation);
HOLDS(STATE_ENTERED_AT, struct thread_state, entered_at);
HOLDS(STATE_TICKER, struct thread_state, ticker);
HOLDS(STATE_ACTIONS, struct thread_state, actions);
HOLDS(STATE_ACTION_CAPACITY, struct thread_state, action_capacity);
HOLDS(STATE_CALLS, struct thread_state, calls);
HOLDS(0, struct action_local, stackless);
HOLDS(CALLS_COUNT, struct profile_calls, count);
_Static_assert(sizeof(struct action_local) == 1 << ACTION_LOCAL_SHIFT, "ACTION_SHARE_SHIFT");
#else
static entry_point *entry_for_one(struct probe_state *state, const struct action *action)
{
	(void)state;
	(void)action;
	return hit_entry_general;
}
#endif

void entry_choose(struct probe_state *state)
{
	const struct action *action = state->actions;
	entry_point *entry = hit_entry_general;

	if (state->run_hooks == NULL && action == NULL)
		entry = hit_entry_pass;
	else if (state->run_hooks == NULL && action->next == NULL)
		entry = entry_for_one(state, action);
	STORE_RELEASE(state->probe.entry, entry);
}
