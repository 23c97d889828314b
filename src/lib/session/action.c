#include "session/action.h"

#include "session/session.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

struct sampling action_sampling(enum rule_kind kind)
{
	if (rule_allocates(kind))
		return run.allocation_sampling;
	return (struct sampling){.every = rule_counts_calls(kind) ? run.allocation_sampling.every
								  : 0};
}

bool action_is_of_run(const struct action *action)
{
	return (size_t)(action->rule - run.options->rules) < run.options->rule_count;
}

RARE void action_tally(profile_ref record, enum absence why, uint64_t bytes)
{
	const struct store *store = LOAD(record_store);

	if (why == ABSENT_UNWANTED || store == NULL || record == 0)
		return;
	struct profile_probe *probe = store_item(store, record);
	struct profile_tally *tally =
		why == ABSENT_INTERRUPTED ? &probe->interrupted : &probe->dropped;

	FETCH_ADD(tally->count, 1);
	FETCH_ADD(tally->bytes, bytes);
}

RARE void action_lose_free(enum absence why)
{
	if (why != ABSENT_UNWANTED)
		record_loss(PROFILE_LOST_FREE, 1);
}
