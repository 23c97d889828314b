#include "reader/durations.h"

#include "reader/labels.h"

/* False if the probe is unknown, as that of an unused item is. */
static bool find_owner(const struct profile *profile, const struct chunk *chunk, profile_ref node,
		       profile_ref probe, struct entry *entry)
{
	const struct profile_index *index = profile->index;

	*entry = (struct entry){
		.node = node_index(index, node),
		.probe = record_index(index, PROFILE_RECORD_PROBE, probe),
		.thread = record_index(index, PROFILE_RECORD_THREAD, chunk->thread),
		.key = NO_INDEX,
		.is_exact_total = node == PROFILE_ROOT_EXACT,
	};
	if (entry->probe == NO_INDEX)
		return false;
	if (entry->node == NO_INDEX)
		entry->node = TOP_BROKEN;
	if (index->labels != NULL)
		(void)labels_take(profile, entry);
	entry->is_estimate = (profile->probes[entry->probe].flags & PROFILE_PROBE_SAMPLED) &&
			     !entry->is_exact_total;
	return true;
}

static bool read_slow_call(const struct profile *profile, const struct chunk *chunk, size_t item,
			   struct durations *durations)
{
	struct profile_slow_call call;

	chunk_read(profile->index, chunk, item, &call, sizeof(call));
	durations->slow_ns = (int64_t)call.ns;
	return durations->slow_ns > 0 &&
	       find_owner(profile, chunk, call.node, call.probe, &durations->entry);
}

static bool read_row(const struct profile *profile, const struct chunk *chunk, size_t item,
		     struct durations *durations)
{
	struct profile_latencies row;

	chunk_read(profile->index, chunk, item, &row, sizeof(row));
	if (!find_owner(profile, chunk, row.node, row.probe, &durations->entry))
		return false;
	durations->slow_ns = 0;
	durations->first_bucket = row.first_bucket;
	for (size_t i = 0; i < PROFILE_LATENCY_ROW; i++)
		durations->counts[i] =
			(int64_t)(row.counts[i] *
				  (durations->entry.is_estimate ? profile->header.every : 1));
	return true;
}

bool profile_next_durations(const struct profile *profile, struct durations_cursor *cursor,
			    struct durations *durations)
{
	const struct chunk_list *list = &profile->index->durations;

	for (; cursor->chunk < list->count; cursor->chunk++, cursor->item = 0) {
		const struct chunk *chunk = &list->chunks[cursor->chunk];

		while (cursor->item < chunk->item_count)
			if ((chunk->type == PROFILE_CHUNK_SLOWEST ? read_slow_call : read_row)(
				    profile, chunk, cursor->item++, durations))
				return true;
	}
	return false;
}
