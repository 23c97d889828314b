/* Picks the cheapest way in that serves a probe's actions. */
#include "hit/entry.h"
#include "hit/x86/layout.h"
#include "thread/thread_state.h"

#define PLAIN_ARGUMENTS 3

typedef void entry_point(void);

_Static_assert(offsetof(struct probe, resume) == WORD_BYTES, "the entries rely on it");

#ifdef __x86_64__
/* False unless the operand is absent or one of the first arguments, as it stands. */
static bool plain_number(const struct operand *operand, uint8_t *number)
{
	*number = operand->kind == OPERAND_ARGUMENT ? (uint8_t)operand->value : 0;
	return operand->kind == OPERAND_NONE ||
	       (operand->kind == OPERAND_ARGUMENT && operand->value <= PLAIN_ARGUMENTS &&
		operand->width == WIDTH_WORD && !operand->is_strlen);
}

static bool read_signature(const struct rule *rule, struct plain_signature *signature)
{
	const struct operand *size = rule->size.operands;

	*signature = (struct plain_signature){0};
	if (rule->kind == RULE_FREE)
		return plain_number(&rule->pointer, &signature->pointer);
	if (rule->size.count == 0 || rule->size.count > 2 || rule->pool.kind != OPERAND_NONE ||
	    run.heaps[rule->heap].has_resets || !plain_number(&size[0], &signature->size))
		return false;
	if (rule->size.count == 2 &&
	    (size[1].starts_term || !plain_number(&size[1], &signature->factor)))
		return false;
	if (rule->kind == RULE_REALLOC)
		return rule->result.kind == OPERAND_NONE &&
		       plain_number(&rule->pointer, &signature->pointer);
	return rule->kind == RULE_ALLOC && plain_number(&rule->result, &signature->result);
}

/* NULL if the signature has no short way. */
static entry_point *sampled_entry(struct plain_signature signature)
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

static entry_point *entry_for_one(struct target *target, const struct action *action)
{
	if (rule_counts_calls(action->kind) && !action->takes_stack && !action->is_timed &&
	    !run.has_within) {
		target->counted_action = action->index;
		return hit_entry_stackless;
	}
	if (rule_counts_calls(action->kind) && action->takes_stack &&
	    !sampling_is_on(action->sampling) && !run.has_within &&
	    !(action->is_timed && action->keeps_return))
		return action->is_timed ? hit_entry_timed : hit_entry_counted;
	if (!target->has_plain_calls || !read_signature(action->rule, &target->signature))
		return hit_entry_general;
	if (sampling_is_on(run.allocation_sampling) && !run.has_within &&
	    sampled_entry(target->signature) != NULL)
		return sampled_entry(target->signature);
	if (action->kind == RULE_FREE)
		return hit_entry_free;
	return action->kind == RULE_ALLOC ? hit_entry_alloc : hit_entry_realloc;
}

#define HOLDS(offset, type, field) _Static_assert((offset) == offsetof(type, field), #offset)
HOLDS(PROBE_RESUME, struct probe, resume);
HOLDS(TARGET_COUNTED_ACTION, struct target, counted_action);
HOLDS(RUN_PAGE, struct run, page);
HOLDS(RUN_PAUSED, struct run, paused);
HOLDS(0, struct run_page, token);
HOLDS(THREAD_READY, struct thread_state, ready);
HOLDS(THREAD_TOKEN, struct thread_state, token);
HOLDS(RECORDER_BUSY, struct recorder, busy);
HOLDS(RECORDER_UNTIL_CHORES, struct recorder, until_chores);
HOLDS(RECORDER_ACTIONS, struct recorder, actions);
HOLDS(RECORDER_ACTION_CAPACITY, struct recorder, action_capacity);
HOLDS(RECORDER_CALLS, struct recorder, calls);
HOLDS(0, struct action_share, stackless);
HOLDS(CALLS_COUNT, struct profile_calls, count);
_Static_assert(sizeof(struct action_share) == 1 << ACTION_SHARE_SHIFT, "ACTION_SHARE_SHIFT");
#else
static entry_point *entry_for_one(struct target *target, const struct action *action)
{
	(void)target;
	(void)action;
	return hit_entry_general;
}
#endif

void entry_choose(struct target *target)
{
	const struct action *action = target->actions;
	entry_point *entry = hit_entry_general;

	if (target->run_hooks == NULL && action == NULL)
		entry = hit_entry_pass;
	else if (target->run_hooks == NULL && action->next == NULL)
		entry = entry_for_one(target, action);
	PUBLISH(target->probe.entry, entry);
}
