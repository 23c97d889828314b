#include "launch/callers.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

/* The innermost frame of a script that lies among native ones, or NULL. */
static const char *mixed_name(const struct profile *profile, const struct names *names,
			      uint32_t index)
{
	while (names->has_mixed_sites && index >= TOP_LIMIT) {
		const struct stack_node node = profile_node(profile, index);

		if (node.site != NO_INDEX && names->sites[node.site].role == SITE_MIXED)
			return names->sites[node.site].frames[0].name;
		index = node.parent;
	}
	return NULL;
}

/* As a selection charges it: the innermost frame that is no wrapper, or else the innermost. */
static const char *charged_name(const struct profile *profile, const struct names *names,
				const struct entry *entry, bool pass_wrappers)
{
	const char *innermost = mixed_name(profile, names, entry->node);
	uint32_t index = entry->node;

	if (innermost != NULL)
		return innermost;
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

struct caller_totals {
	struct caller *callers;
	size_t count;
	struct map by_name;
};

static void charge(struct caller_totals *totals, const char *name, int64_t count, int64_t bytes)
{
	const uint32_t fresh = (uint32_t)totals->count;
	const uint32_t index = map_intern(&totals->by_name, (uintptr_t)name, 0, fresh);

	if (index >= fresh)
		APPEND(totals->callers, totals->count) = (struct caller){.name = name};
	totals->callers[index].count = value_add(totals->callers[index].count, count);
	totals->callers[index].bytes = value_add(totals->callers[index].bytes, bytes);
}

static void charge_probes(struct caller_totals *totals, const struct profile *profile,
			  const struct names *names, size_t series)
{
	for (size_t i = 0; i < profile->probe_count; i++)
		if (profile->probes[i].series == series && profile->probes[i].stacked_hits != 0)
			charge(totals, names->probes[i].frame.name, profile->probes[i].stacked_hits,
			       0);
}

static void charge_stacks(struct caller_totals *totals, const struct profile *profile,
			  const struct names *names, size_t series)
{
	const bool pass_wrappers = profile->series[series].kind == SERIES_HEAP;
	struct entry_cursor cursor = {0};
	struct entry entry;

	while (profile_next_entry(profile, &cursor, &entry))
		if (profile->probes[entry.probe].series == series && !entry.is_exact_total)
			charge(totals, charged_name(profile, names, &entry, pass_wrappers),
			       entry.values[METRIC_COUNT], entry.values[METRIC_BYTES]);
}

static bool ranks_before(const struct caller *a, const struct caller *b)
{
	return a->count != b->count ? a->count > b->count : strcmp(a->name, b->name) < 0;
}

static size_t keep_best(const struct caller_totals *totals, struct caller *best, size_t capacity)
{
	size_t kept = 0;

	for (size_t i = 0; i < totals->count; i++) {
		const struct caller *caller = &totals->callers[i];
		size_t at = kept;

		if (caller->count <= 0)
			continue;
		for (; at > 0 && ranks_before(caller, &best[at - 1]); at--)
			if (at < capacity)
				best[at] = best[at - 1];
		if (at < capacity)
			best[at] = *caller;
		kept = MIN_OF(kept + 1, capacity);
	}
	return kept;
}

size_t callers_top(const struct profile *profile, const struct names *names, size_t series,
		   struct caller *callers, size_t capacity)
{
	struct caller_totals totals = {0};

	if (profile->series[series].every_function)
		charge_probes(&totals, profile, names, series);
	else
		charge_stacks(&totals, profile, names, series);
	const size_t count = keep_best(&totals, callers, capacity);

	free(totals.callers);
	map_deinit(&totals.by_name);
	return count;
}
