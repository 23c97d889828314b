#include "session/action.h"

#include "session/session.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

struct sampling action_sampling(enum rule_kind kind)
{
	if (rule_allocates(kind))
		return session.allocation_sampling;
	return (struct sampling){
		.every = rule_counts_calls(kind) ? session.allocation_sampling.every : 0};
}

bool action_is_of_session(const struct action *action)
{
	return action->session_number == session.number;
}

COLD void count_dropped(const struct action *action, enum drop_reason why, uint64_t bytes)
{
	const struct store *store = LOAD_ACQUIRE(record_store);

	if (why == DROP_UNWANTED || store == NULL || action->record == 0)
		return;
	struct profile_probe *probe = store_item(store, action->record);
	struct profile_hit_total *total =
		why == DROP_INTERRUPTED ? &probe->interrupted : &probe->dropped;

	FETCH_ADD(total->count, 1);
	FETCH_ADD(total->bytes, bytes);
}

COLD void count_lost_free(enum drop_reason why)
{
	if (why != DROP_UNWANTED)
		record_loss(PROFILE_LOST_FREE, 1);
}

COLD void count_missed_hit(const struct action *action, enum drop_reason why, uint64_t bytes)
{
	if (rule_frees(action->kind))
		count_lost_free(why);
	if (LOAD_ACQUIRE(session.paused) != 0)
		return;
	if (action->clauses == NULL || action->rule->clauses->condition_count == 0)
		count_dropped(action, why, bytes);
	else if (why != DROP_UNWANTED)
		session_warn(WARN_UNCHECKED_CONDITION);
}
