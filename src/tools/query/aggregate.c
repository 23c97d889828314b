#include "query/aggregate.h"

#include "query/stack_mapper.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct judged_probe {
	bool kept;
	verdict verdict;
};

struct gathering {
	struct placer placer;
	struct selection *selection;
	struct sieve *sieve;
	const struct input *input;
	const struct profile *profile;
	uint32_t series;
	bool outermost_time; /* the time of a --probe includes that of the probes left out */
	struct judged_probe *probes;
	bool *kept_threads;
	verdict *verdicts; /* by the profile's node; NULL if no filter needs them */
};

static verdict judge_site(struct gathering *gathering, const struct map *probed, size_t site)
{
	const struct place *place = &gathering->input->names.sites[site];
	verdict found = 0;

	for (size_t i = 0; i < place->frame_count; i++)
		found = verdict_join(
			found, sieve_judge(gathering->sieve, &place->frames[i], place->module));
	if (map_get(probed, (uintptr_t)place->frames[place->frame_count - 1].name, 0) != MAP_ABSENT)
		found |= VERDICT_PROBED;
	return found;
}

static void judge_nodes(struct gathering *gathering)
{
	const struct profile *profile = gathering->profile;
	AUTO(memory_release) verdict *by_site = NEW_ARRAY(verdict, profile->site_count);
	AUTO(map_deinit) struct map probed = {0};
	verdict *verdicts = NEW_ARRAY(verdict, profile->node_count);

	for (size_t i = 0; gathering->outermost_time && i < profile->probe_count; i++)
		if (gathering->probes[i].kept && profile->probes[i].series == gathering->series)
			map_intern(&probed, (uintptr_t)gathering->input->names.probes[i].frame.name,
				   0, 0);
	for (size_t i = 0; i < profile->site_count; i++)
		by_site[i] = judge_site(gathering, &probed, i);
	for (enum stack_top top = 0; top < TOP_LIMIT; top++)
		verdicts[top] = sieve_judge_top(gathering->sieve, top);
	for (uint32_t i = TOP_LIMIT; i < profile->node_count; i++) {
		const struct stack_node node = profile_node(profile, i);

		verdicts[i] = verdict_join(verdicts[node.parent],
					   node.site != NO_INDEX ? by_site[node.site] : 0);
	}
	gathering->verdicts = verdicts;
}

static void judge_probes_and_threads(struct gathering *gathering)
{
	const struct filter *filter = &gathering->selection->filter;
	const struct profile *profile = gathering->profile;

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct named_probe *named = &gathering->input->names.probes[i];

		gathering->probes[i].kept = filter_keeps_probe(filter, gathering->input, i);
		if (!probe_is_sampler(&profile->probes[i]))
			gathering->probes[i].verdict =
				sieve_judge(gathering->sieve, &named->frame, named->module);
	}
	for (size_t i = 0; i < profile->thread_count; i++)
		gathering->kept_threads[i] =
			filter_keeps_thread(filter, &profile->threads[i]) &&
			filter_keeps_process(filter,
					     &profile->processes[profile->threads[i].process]);
}

static void add_values(int64_t sums[METRIC_LIMIT], const int64_t values[METRIC_LIMIT], bool negated)
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		sums[metric] = negated ? value_subtract(sums[metric], values[metric])
				       : value_add(sums[metric], values[metric]);
}

static void add_to_stack(struct selection *selection, uint32_t stack, const struct entry *entry,
			 bool is_base)
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		int64_t *column =
			is_base ? selection->base_values[metric] : selection->values[metric];

		if (column != NULL)
			column[stack] = value_add(column[stack], entry->values[metric]);
	}
	if (selection->times != NULL && !is_base)
		call_times_add(&selection->times[stack], &entry->times);
	if (selection->series->kind == SERIES_HEAP)
		add_values(selection->sizes[entry->size_class], entry->values, is_base);
}

/* The blocks of a tally are not tracked, so all of them may be live, or temporary. */
static void add_doubt(struct gathering *gathering, const struct entry *entry, bool is_counted)
{
	const bool untracked = entry->node == TOP_DROPPED || entry->node == TOP_INTERRUPTED;
	int64_t doubt[METRIC_LIMIT] = {0};

	if (gathering->input->is_base ||
	    gathering->profile->probes[entry->probe].series != gathering->series)
		return;
	if (!is_counted)
		memcpy(doubt, entry->values, sizeof(doubt));
	if (untracked) {
		doubt[METRIC_LIVE] = doubt[METRIC_PEAK] = entry->values[METRIC_BYTES];
		doubt[METRIC_LIVE_COUNT] = doubt[METRIC_TEMPORARY] = entry->values[METRIC_COUNT];
	}
	add_values(gathering->selection->doubtful, doubt, false);
}

static bool keeps_thread(struct gathering *gathering, const struct entry *entry)
{
	const struct filter *filter = &gathering->selection->filter;

	if (filter->thread == NULL && filter->process == NULL)
		return true;
	if (entry->thread != NO_INDEX && gathering->kept_threads[entry->thread])
		return true;
	if (entry->thread == NO_INDEX ||
	    (filter->thread != NULL && gathering->profile->threads[entry->thread].tid == 0))
		add_doubt(gathering, entry, false);
	return false;
}

static bool keeps_stack(struct gathering *gathering, const struct entry *entry, verdict given)
{
	struct selection *selection = gathering->selection;

	if (given & VERDICT_IGNORE)
		return false;
	if (selection->filter.focus != NULL && !(given & VERDICT_FOCUS)) {
		if (given & VERDICT_PARTIAL)
			add_doubt(gathering, entry, false);
		return false;
	}
	if (verdict_rule(given) != 0 &&
	    gathering->profile->probes[entry->probe].series == gathering->series)
		add_values(selection->suppressions[verdict_rule(given) - 1].hidden, entry->values,
			   gathering->input->is_base);
	return verdict_rule(given) == 0;
}

/* False if it is no part of the totals either. */
static bool place_entry(struct gathering *gathering, const struct entry *entry, verdict given)
{
	struct selection *selection = gathering->selection;
	const bool is_free = selection->series->kind == SERIES_HEAP &&
			     entry->values[METRIC_COUNT] == 0 && entry->values[METRIC_BYTES] == 0;

	if (is_free)
		return false;
	const uint32_t stack = placer_place(&gathering->placer, entry);

	if (stack != NO_INDEX)
		add_to_stack(selection, stack, entry, gathering->input->is_base);
	else if (!gathering->input->is_base &&
		 (selection->filter.show == NULL || (given & (VERDICT_SHOW | VERDICT_PARTIAL))))
		add_values(selection->emptied, entry->values, false);
	return stack != NO_INDEX;
}

static void gather_entry(struct gathering *gathering, struct entry *entry, struct probe_sums *sums)
{
	struct selection *selection = gathering->selection;
	const verdict callers = gathering->verdicts != NULL ? gathering->verdicts[entry->node] : 0;
	const verdict whole = verdict_join(callers, gathering->probes[entry->probe].verdict);

	/* Exact totals have no stacks, so a filter on stacks is left with the estimates. */
	if (gathering->sieve->active && entry->is_exact_total)
		return;
	entry->is_estimate &= !gathering->sieve->active;
	if (!gathering->probes[entry->probe].kept || !keeps_thread(gathering, entry) ||
	    !keeps_stack(gathering, entry, whole))
		return;
	if (!entry->is_estimate) {
		sums->hits = value_add(sums->hits, entry->hits);
		call_times_add(&sums->times, &entry->times);
	}
	if (gathering->profile->probes[entry->probe].series != gathering->series)
		return;
	if (gathering->outermost_time && !entry->is_exact_total)
		entry->values[METRIC_TIME] =
			callers & VERDICT_PROBED ? 0 : entry->times.outermost_ns;
	if (!entry->is_exact_total && !place_entry(gathering, entry, whole))
		return;
	if (entry->node < TOP_LIMIT)
		add_doubt(gathering, entry, true);
	entry_add_to_totals(entry,
			    gathering->input->is_base ? selection->base_totals : selection->totals);
}

static void gathering_deinit(struct gathering *gathering)
{
	free(gathering->probes);
	free(gathering->kept_threads);
	free(gathering->verdicts);
	placer_deinit(&gathering->placer);
}

void gather_input(struct builder *builder, struct sieve *sieve, const struct input *input,
		  struct probe_sums *sums)
{
	struct selection *selection = builder->selection;
	const struct profile *profile = &input->profile;
	const uint32_t series = input_series(input, selection->series);
	AUTO(gathering_deinit)
	struct gathering gathering = {
		.selection = selection,
		.sieve = sieve,
		.input = input,
		.profile = profile,
		.series = series != NO_INDEX ? series : (uint32_t)profile->series_count,
		.outermost_time = selection->series->timed && selection->filter.probe != NULL,
		.probes = NEW_ARRAY(struct judged_probe, profile->probe_count),
		.kept_threads = NEW_ARRAY(bool, profile->thread_count),
	};
	struct entry_cursor cursor = {0};
	struct entry entry;

	placer_init(&gathering.placer, builder, sieve, input);
	judge_probes_and_threads(&gathering);
	if (sieve->active || gathering.outermost_time)
		judge_nodes(&gathering);
	while (profile_next_entry(profile, &cursor, &entry))
		gather_entry(&gathering, &entry, &sums[entry.probe]);
}
