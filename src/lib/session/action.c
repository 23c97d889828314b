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
	return (size_t)(action->rule - session.options->rules) < session.options->rule_count;
}

COLD void count_dropped(profile_ref record, enum drop_reason why, uint64_t bytes)
{
	const struct store *store = LOAD_ACQUIRE(record_store);

	if (why == DROP_UNWANTED || store == NULL || record == 0)
		return;
	struct profile_probe *probe = store_item(store, record);
	struct profile_hit_total *tally =
		why == DROP_INTERRUPTED ? &probe->interrupted : &probe->dropped;

	FETCH_ADD(tally->count, 1);
	FETCH_ADD(tally->bytes, bytes);
}

COLD void count_lost_free(enum drop_reason why)
{
	if (why != DROP_UNWANTED)
		record_loss(PROFILE_LOST_FREE, 1);
}
