#include "hit/clause_state.h"

#include "base/glob.h"
#include "os/vm.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/*
 * Frees the saved calls that no pending return refers to: those of calls that were left by longjmp,
 * or that belonged to an ended thread. Returns how many are still in use.
 */
static size_t free_lost_calls(struct thread_state *thread)
{
	size_t in_use = 0;

	for (struct saved_call *saved = thread->clauses->made; saved; saved = saved->next_made)
		saved->is_pending = false;
	for (size_t i = 0; i < thread->pending_count; i++)
		if (thread->pending[i].action->clauses != NULL)
			thread->pending[i].saved->is_pending = true;
	for (struct saved_call *saved = thread->clauses->made; saved; saved = saved->next_made) {
		if (saved->is_pending)
			in_use++;
		else
			saved_call_release(thread, saved);
	}
	return in_use;
}

COLD struct saved_call *saved_call_take_slow(struct thread_state *thread)
{
	if (thread->clauses == NULL && (thread->clauses = vm_map(sizeof(*thread->clauses))) == NULL)
		return NULL;

	struct clause_state *state = thread->clauses;
	const size_t in_use = free_lost_calls(thread);
	size_t unused = 0;

	for (const struct saved_call *saved = state->first_free; saved; saved = saved->next_free)
		unused++;
	/* Doubling keeps the cost of the search constant per call. */
	if (unused <= in_use) {
		const size_t count = MAX_OF(in_use, 2 * PAGE_BYTES / sizeof(struct saved_call));
		struct saved_call *batch = vm_map(count * sizeof(*batch));

		for (size_t i = 0; batch != NULL && i < count; i++) {
			batch[i].next_made = state->made;
			SIGNAL_FENCE();
			state->made = &batch[i];
			saved_call_release(thread, &batch[i]);
		}
	}
	return state->first_free != NULL ? saved_call_take(thread) : NULL;
}

bool condition_matches_string(struct thread_state *thread, const struct condition *condition,
			      struct call_values *values)
{
	char *string = thread->clauses->string;
	const ptrdiff_t length = program_memory_read_string(
		values->stack, (uintptr_t)operand_value(&condition->left, values), string,
		sizeof(thread->clauses->string));

	values->is_unreadable |= length < 0;
	return length >= 0 && glob_matches(condition->glob, (struct span){string, (size_t)length});
}

profile_ref clauses_label(const struct action *action, struct saved_call *saved,
			  struct call_values *values)
{
	const struct clauses *clauses = action->rule->clauses;
	struct key_table *keys = &action->clauses->keys;

	if (UNLIKELY(operand_needs_return(&clauses->key)))
		clauses_read_key(clauses, saved, values);
	if (UNLIKELY(values->is_unreadable))
		return PROFILE_LABEL_UNREADABLE;
	switch (clauses->key_kind) {
	case KEY_NUMBER:
		return key_of_number(keys, PROFILE_KEY_DECIMAL, (int64_t)saved->key);
	case KEY_HEX:
		return key_of_number(keys, PROFILE_KEY_HEX, (int64_t)(uintptr_t)saved->key);
	case KEY_STRING:
		return key_of_text(keys, saved->text, (size_t)saved->key);
	default:
		return 0;
	}
}

struct profile_calls *label_add(struct thread_state *thread, const struct action *action,
				node_id parent, enum profile_label label, uint64_t amount)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_CALLS, .probe = action->record};
	const profile_ref ref =
		cct_counters(&thread->cct, cct_child(&thread->cct, parent, label), leaf);

	if (UNLIKELY(ref == 0)) {
		record_loss(PROFILE_LOST_RECORD, 1);
		return NULL;
	}
	struct profile_calls *counters = thread_item(thread, ref);

	counter_add(&counters->count, amount);
	return counters;
}
