#include "names/callers.h"

#include "names/memory.h"

#include <stdlib.h>
#include <string.h>

/* As a selection charges it: the innermost frame that is no wrapper, or else the innermost. */
static const char *charged_name(const struct profile *profile, const struct names *names,
				const struct entry *entry, bool pass_wrappers)
{
	const char *innermost = NULL;
	uint32_t index = entry->node;

	while (index >= TOP_LIMIT) {
		const struct stack_node node = profile_node(profile, index);

		for (size_t i = 0; node.site != NO_INDEX && i < names->sites[node.site].frame_count;
		     i++) {
			const struct named_frame *frame = &names->sites[node.site].frames[i];

			if (!pass_wrappers || !frame->is_wrapper)
				return frame->name;
			innermost = innermost != NULL ? innermost : frame->name;
		}
		index = node.parent;
	}
	if (innermost != NULL)
		return innermost;
	return stack_top_name(index) != NULL ? stack_top_name(index)
					     : names->probes[entry->probe].frame.name;
}

static bool ranks_before(const struct caller *a, const struct caller *b, enum metric metric)
{
	return a->values[metric] != b->values[metric] ? a->values[metric] > b->values[metric]
						      : strcmp(a->name, b->name) < 0;
}

static size_t keep_best(const struct caller *all, size_t count, enum metric metric,
			struct caller *best, size_t capacity)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		size_t at = kept;

		if (all[i].values[metric] <= 0)
			continue;
		for (; at > 0 && ranks_before(&all[i], &best[at - 1], metric); at--)
			if (at < capacity)
				best[at] = best[at - 1];
		if (at < capacity)
			best[at] = all[i];
		kept = MIN_OF(kept + 1, capacity);
	}
	return kept;
}

size_t callers_top(const struct profile *profile, const struct names *names, size_t series,
		   enum metric metric, struct caller *callers, size_t capacity)
{
	const struct series *chosen = &profile->series[series];
	AUTO(memory_release) struct caller *all = NULL;
	AUTO(map_deinit) struct map by_name = {0};
	struct entry_cursor cursor = {0};
	struct entry entry;
	size_t count = 0;

	while (profile_next_entry(profile, &cursor, &entry)) {
		if (profile->probes[entry.probe].series != series || entry.is_exact_total)
			continue;
		const char *name =
			chosen->every_function
				? names->probes[entry.probe].frame.name
				: charged_name(profile, names, &entry, chosen->kind == SERIES_HEAP);
		const uint32_t index = map_intern(&by_name, (uintptr_t)name, 0, (uint32_t)count);

		if (index >= count)
			APPEND(all, count) = (struct caller){.name = name};
		for (enum metric each = 0; each < METRIC_LIMIT; each++)
			all[index].values[each] =
				value_add(all[index].values[each], entry.values[each]);
	}
	return keep_best(all, count, metric, callers, capacity);
}
