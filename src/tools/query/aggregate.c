#include "query/aggregate.h"

#include "query/slow_calls.h"
#include "query/stack_mapper.h"
#include "reader/durations.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct probe_match {
	bool kept;
	match_flags flags;
};

struct aggregation {
	struct stack_mapper mapper;
	struct selection *selection;
	struct frame_filter *frame_filter;
	const struct input *input;
	const struct profile *profile;
	uint32_t series;
	bool needs_stacks;   /* a filter cannot use exact totals, which have no stack or key */
	bool outermost_time; /* the time of a --probe includes that of the probes left out */
	struct probe_match *probes;
	bool *kept_threads;
	match_flags *node_flags; /* by the profile's node; NULL if no filter needs them */
};

static match_flags match_site(struct aggregation *aggregation, const struct map *probed,
			      size_t site)
{
	const struct named_site *place = &aggregation->input->names.sites[site];
	match_flags found = 0;

	for (size_t i = 0; i < place->frame_count; i++)
		found = match_flags_join(found,
					 frame_filter_match(aggregation->frame_filter,
							    &place->frames[i], place->module));
	if (map_get(probed, (uintptr_t)place->frames[place->frame_count - 1].name, 0) != MAP_ABSENT)
		found |= MATCHED_PROBED;
	return found;
}

static void match_nodes(struct aggregation *aggregation)
{
	const struct profile *profile = aggregation->profile;
	AUTO(memory_release) match_flags *by_site = NEW_ARRAY(match_flags, profile->site_count);
	AUTO(map_deinit) struct map probed = {0};
	match_flags *node_flags = NEW_ARRAY(match_flags, profile->node_count);

	for (size_t i = 0; aggregation->outermost_time && i < profile->probe_count; i++)
		if (aggregation->probes[i].kept && profile->probes[i].series == aggregation->series)
			map_intern(&probed,
				   (uintptr_t)aggregation->input->names.probes[i].frame.name, 0, 0);
	for (size_t i = 0; i < profile->site_count; i++)
		by_site[i] = match_site(aggregation, &probed, i);
	for (enum stack_top top = 0; top < TOP_LIMIT; top++)
		node_flags[top] = frame_filter_match_top(aggregation->frame_filter, top);
	for (uint32_t i = TOP_LIMIT; i < profile->node_count; i++) {
		const struct stack_node node = profile_node(profile, i);

		node_flags[i] = match_flags_join(node_flags[node.parent],
						 node.site != NO_INDEX ? by_site[node.site] : 0);
	}
	aggregation->node_flags = node_flags;
}

static void match_probes_and_threads(struct aggregation *aggregation)
{
	const struct filter *filter = &aggregation->selection->filter;
	const struct profile *profile = aggregation->profile;

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct named_probe *named = &aggregation->input->names.probes[i];

		aggregation->probes[i].kept = filter_keeps_probe(filter, aggregation->input, i);
		if (!probe_is_sampler(&profile->probes[i]))
			aggregation->probes[i].flags = frame_filter_match(
				aggregation->frame_filter, &named->frame, named->module);
	}
	for (size_t i = 0; i < profile->thread_count; i++)
		aggregation->kept_threads[i] =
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

/* The blocks of dropped and interrupted hits are not tracked: all may be live, or temporary. */
static void add_uncertainty(struct aggregation *aggregation, const struct entry *entry,
			    bool is_counted)
{
	const bool untracked = entry->node == TOP_DROPPED || entry->node == TOP_INTERRUPTED;
	int64_t uncertainty[METRIC_LIMIT] = {0};

	if (aggregation->input->is_base ||
	    aggregation->profile->probes[entry->probe].series != aggregation->series)
		return;
	if (!is_counted)
		memcpy(uncertainty, entry->values, sizeof(uncertainty));
	if (untracked) {
		uncertainty[METRIC_LOST] = uncertainty[METRIC_LIVE] = uncertainty[METRIC_PEAK] =
			entry->values[METRIC_BYTES];
		uncertainty[METRIC_LIVE_COUNT] = uncertainty[METRIC_TEMPORARY] =
			entry->values[METRIC_COUNT];
	}
	add_values(aggregation->selection->uncertain, uncertainty, false);
}

static bool keeps_thread(struct aggregation *aggregation, const struct entry *entry)
{
	const struct filter *filter = &aggregation->selection->filter;

	if (filter->thread == NULL && filter->process == NULL)
		return true;
	if (entry->thread != NO_INDEX && aggregation->kept_threads[entry->thread])
		return true;
	if (entry->thread == NO_INDEX ||
	    filter_may_miss(filter, aggregation->profile, entry->thread))
		add_uncertainty(aggregation, entry, false);
	return false;
}

static bool keeps_stack(struct aggregation *aggregation, const struct entry *entry,
			match_flags flags)
{
	struct selection *selection = aggregation->selection;

	if (flags & MATCHED_IGNORE)
		return false;
	if (selection->filter.focus != NULL && !(flags & MATCHED_FOCUS)) {
		if (flags & MATCHED_PARTIAL)
			add_uncertainty(aggregation, entry, false);
		return false;
	}
	if (match_flags_rule(flags) != 0 &&
	    aggregation->profile->probes[entry->probe].series == aggregation->series)
		add_values(selection->suppressions[match_flags_rule(flags) - 1].hidden,
			   entry->values, aggregation->input->is_base);
	return match_flags_rule(flags) == 0;
}

static bool keeps_key(const struct aggregation *aggregation, const struct entry *entry)
{
	return filter_keeps_key(&aggregation->selection->filter,
				entry->key != NO_INDEX ? aggregation->profile->keys[entry->key]
						       : NULL);
}

static void offer_slow_call(struct aggregation *aggregation, const struct entry *entry,
			    struct slow_call call)
{
	if (aggregation->input->is_base || call.stack == NO_INDEX ||
	    !slow_calls_want(aggregation->selection, call.ns))
		return;
	call.key = stack_mapper_key(&aggregation->mapper, entry);
	call.thread = stack_mapper_thread(&aggregation->mapper, entry);
	slow_calls_offer(aggregation->selection, call);
}

static void keep_counters(struct aggregation *aggregation, const struct entry *entry,
			  uint32_t stack)
{
	struct selection *selection = aggregation->selection;
	const uint32_t file = (uint32_t)(aggregation->input - selection->inputs->files);

	if (entry->counters != 0 &&
	    (selection->series->has_snapshot || selection->metric == METRIC_GROWTH ||
	     aggregation->profile->options.lifetimes))
		APPEND(selection->kept, selection->kept_count) =
			(struct kept_counters){file, entry->counters, stack};
	if (!aggregation->input->is_base)
		selection->uncertain[METRIC_LOST] =
			value_add(selection->uncertain[METRIC_LOST], entry->unscanned);
}

/* False if it is no part of the totals either. */
static bool map_entry(struct aggregation *aggregation, const struct entry *entry, match_flags flags)
{
	struct selection *selection = aggregation->selection;
	const bool is_free = selection->series->kind == SERIES_HEAP && entry->node != TOP_REST &&
			     entry->values[METRIC_COUNT] == 0 && entry->values[METRIC_BYTES] == 0;

	if (is_free)
		return false;
	const uint32_t stack = stack_mapper_map(&aggregation->mapper, entry);

	if (entry->times.max_ns > 0)
		offer_slow_call(
			aggregation, entry,
			(struct slow_call){entry->times.max_ns, stack, .is_stack_maximum = true});
	if (stack != NO_INDEX)
		keep_counters(aggregation, entry, stack);
	if (stack != NO_INDEX)
		add_to_stack(selection, stack, entry, aggregation->input->is_base);
	else if (!aggregation->input->is_base &&
		 (selection->filter.show == NULL || (flags & (MATCHED_SHOW | MATCHED_PARTIAL))))
		add_values(selection->emptied, entry->values, false);
	return stack != NO_INDEX;
}

static void aggregate_entry(struct aggregation *aggregation, struct entry *entry,
			    struct probe_sums *sums)
{
	struct selection *selection = aggregation->selection;
	const match_flags callers =
		aggregation->node_flags != NULL ? aggregation->node_flags[entry->node] : 0;
	const match_flags whole =
		match_flags_join(callers, aggregation->probes[entry->probe].flags);

	if (aggregation->needs_stacks && entry->is_exact_total)
		return;
	entry->is_estimate &= !aggregation->needs_stacks;
	if (!aggregation->probes[entry->probe].kept || !keeps_thread(aggregation, entry))
		return;
	if (entry->is_uncounted) {
		uncounted_add(&sums->uncounted, entry->uncounted);
		return;
	}
	if (!keeps_key(aggregation, entry)) {
		if (entry->node == TOP_DROPPED || entry->node == TOP_INTERRUPTED ||
		    entry->key < FIRST_RECORDED_KEY)
			add_uncertainty(aggregation, entry, false);
		return;
	}
	if (!keeps_stack(aggregation, entry, whole))
		return;
	if (!entry->is_estimate) {
		sums->bytes = value_add(sums->bytes, entry->values[METRIC_BYTES]);
		sums->hits = value_add(sums->hits, entry->hits);
		call_times_add(&sums->times, &entry->times);
	}
	if (aggregation->profile->probes[entry->probe].series != aggregation->series)
		return;
	if (aggregation->outermost_time && !entry->is_exact_total)
		entry->values[METRIC_TIME] =
			callers & MATCHED_PROBED ? 0 : entry->times.outermost_ns;
	if (!entry->is_exact_total && !map_entry(aggregation, entry, whole))
		return;
	if (entry->node < TOP_LIMIT)
		add_uncertainty(aggregation, entry, true);
	entry_add_to_totals(entry, aggregation->input->is_base ? selection->base_totals
							       : selection->totals);
}

/* Under --calls a histogram is the whole function's, so filters on stacks do not apply to it. */
static void aggregate_durations(struct aggregation *aggregation, const struct durations *durations,
				struct histogram *latency)
{
	struct selection *selection = aggregation->selection;
	const struct entry *entry = &durations->entry;
	const struct probe *probe = &aggregation->profile->probes[entry->probe];
	const bool has_stack = durations->slow_ns > 0 || probe->role != PROFILE_ROLE_CALLS;
	const match_flags flags = match_flags_join(
		aggregation->node_flags != NULL ? aggregation->node_flags[entry->node] : 0,
		aggregation->probes[entry->probe].flags);

	if (!aggregation->probes[entry->probe].kept || !keeps_thread(aggregation, entry) ||
	    !keeps_key(aggregation, entry) ||
	    (has_stack && !keeps_stack(aggregation, entry, flags)))
		return;
	if (durations->slow_ns > 0) {
		if (probe->series == aggregation->series &&
		    slow_calls_want(selection, durations->slow_ns))
			offer_slow_call(aggregation, entry,
					(struct slow_call){.ns = durations->slow_ns,
							   .stack = stack_mapper_map(
								   &aggregation->mapper, entry)});
		return;
	}
	if (has_stack && aggregation->needs_stacks ? entry->is_exact_total : entry->is_estimate)
		return;
	const bool was_empty = latency->counts == NULL;

	for (size_t i = 0; i < PROFILE_LATENCY_ROW; i++)
		histogram_add(latency, durations->first_bucket + i, durations->counts[i]);
	if (was_empty && latency->counts != NULL)
		APPEND(selection->histograms, selection->histogram_count) = latency;
}

static void aggregation_deinit(struct aggregation *aggregation)
{
	free(aggregation->probes);
	free(aggregation->kept_threads);
	free(aggregation->node_flags);
	stack_mapper_deinit(&aggregation->mapper);
}

void aggregate_input(struct call_tree *tree, struct frame_filter *frame_filter,
		     const struct input *input, struct probe_sums *sums)
{
	struct selection *selection = tree->selection;
	const struct profile *profile = &input->profile;
	const uint32_t series = input_series(input, selection->series);
	AUTO(aggregation_deinit)
	struct aggregation aggregation = {
		.selection = selection,
		.frame_filter = frame_filter,
		.input = input,
		.profile = profile,
		.series = series != NO_INDEX ? series : (uint32_t)profile->series_count,
		.needs_stacks = frame_filter->active || selection->filter.key != NULL,
		.outermost_time = selection->series->timed && selection->filter.probe != NULL,
		.probes = NEW_ARRAY(struct probe_match, profile->probe_count),
		.kept_threads = NEW_ARRAY(bool, profile->thread_count),
	};
	struct entry_cursor cursor = {0};
	struct durations_cursor durations_cursor = {0};
	struct durations durations;
	struct entry entry;

	stack_mapper_init(&aggregation.mapper, tree, frame_filter, input);
	match_probes_and_threads(&aggregation);
	if (frame_filter->active || aggregation.outermost_time)
		match_nodes(&aggregation);
	while (profile_next_entry(profile, &cursor, &entry))
		aggregate_entry(&aggregation, &entry, &sums[entry.probe]);
	while (profile_next_durations(profile, &durations_cursor, &durations))
		aggregate_durations(&aggregation, &durations, &sums[durations.entry.probe].latency);
}
