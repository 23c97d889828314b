#include "report/gather.h"

#include "names/memory.h"

#include <stdlib.h>
#include <string.h>

struct gathered_probe {
	bool kept, placed;
	verdict verdict;
	uint32_t function, frame; /* NO_INDEX for none */
};

struct gathered_site {
	uint32_t first, count; /* in `site_frames`, outermost first */
	bool listed;
};

struct gathering {
	struct builder *builder;
	struct selection *selection;
	struct sieve *sieve;
	struct pool *texts;
	const struct input *input;
	const struct profile *profile;
	uint32_t series;
	bool outermost_time; /* the time of a --probe includes that of the probes left out */
	struct gathered_probe *probes;
	struct gathered_site *sites;
	uint32_t *site_frames;
	size_t site_frame_count;
	bool *kept_threads;
	uint32_t *groups; /* by thread or probe: its node; ROOT_NODE until it is needed */
	/* By the profile's node. */
	verdict *verdicts;      /* NULL if no filter needs them */
	uint32_t *placed;       /* the selection's node, plus 1 */
	uint32_t *placed_under; /* the group that it was placed in; NULL without --by */
	struct pending_node {
		uint32_t index, site;
	} * pending;
	size_t pending_capacity;
};

static verdict judge_top(struct gathering *gathering, enum stack_top top)
{
	const char *name = stack_top_name(top);
	const verdict partial = top != TOP_WHOLE ? VERDICT_PARTIAL : 0;

	if (name == NULL)
		return partial;
	return partial |
	       sieve_judge(gathering->sieve, &(struct named_frame){name, name, "", 0, false}, "");
}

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
		verdicts[top] = judge_top(gathering, top);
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

/* Ids differ from run to run, so with --base a group goes by its name alone. */
static const char *group_label(const struct gathering *gathering, const char *kind, uint32_t id,
			       const char *name)
{
	if (id == 0 || gathering->selection->inputs->has_base)
		return pool_format(gathering->texts, "[%s %.1000s]", kind, name);
	return pool_format(gathering->texts, "[%s %u %.1000s]", kind, id, name);
}

static const char *group_name(const struct gathering *gathering, const struct entry *entry)
{
	const enum grouping by = gathering->selection->filter.by;

	if (by == GROUP_PROBE)
		return group_label(gathering, "probe", 0,
				   gathering->input->names.probes[entry->probe].frame.name);
	if (entry->thread == NO_INDEX)
		return group_label(gathering, by == GROUP_THREAD ? "thread" : "process", 0,
				   "unknown");
	const struct thread *thread = &gathering->profile->threads[entry->thread];
	const struct process *process = &gathering->profile->processes[thread->process];

	if (by == GROUP_PROCESS)
		return group_label(gathering, "process", process->pid, process->name);
	return thread->tid == 0 ? pool_intern(gathering->texts, thread->name)
				: group_label(gathering, "thread", thread->tid, thread->name);
}

static uint32_t place_group(struct gathering *gathering, const struct entry *entry)
{
	const enum grouping by = gathering->selection->filter.by;

	if (by == GROUP_NONE)
		return ROOT_NODE;
	/* NO_INDEX wraps to the first. */
	uint32_t *group = &gathering->groups[by == GROUP_PROBE ? entry->probe : entry->thread + 1];

	if (*group == ROOT_NODE)
		*group = builder_child(
			gathering->builder, ROOT_NODE,
			builder_mark(gathering->builder, group_name(gathering, entry)));
	return *group;
}

static uint32_t place_site(struct gathering *gathering, uint32_t parent, uint32_t index)
{
	struct gathered_site *site = &gathering->sites[index];

	if (!site->listed) {
		const struct place *place = &gathering->input->names.sites[index];

		site->first = (uint32_t)gathering->site_frame_count;
		for (size_t i = place->frame_count; i-- > 0;)
			if (!sieve_hides(gathering->sieve,
					 sieve_judge(gathering->sieve, &place->frames[i],
						     place->module)))
				APPEND(gathering->site_frames, gathering->site_frame_count) =
					builder_frame(gathering->builder, &place->frames[i],
						      place->module);
		site->count = (uint32_t)gathering->site_frame_count - site->first;
		site->listed = true;
	}
	for (size_t i = 0; i < site->count; i++)
		parent = builder_child(gathering->builder, parent,
				       gathering->site_frames[site->first + i]);
	return parent;
}

static uint32_t place_top(struct gathering *gathering, uint32_t group, enum stack_top top)
{
	const char *name = stack_top_name(top);

	if (name == NULL || sieve_hides(gathering->sieve, judge_top(gathering, top)))
		return group;
	return builder_child(gathering->builder, group,
			     builder_mark(gathering->builder, pool_intern(gathering->texts, name)));
}

static bool is_placed(const struct gathering *gathering, uint32_t group, uint32_t index)
{
	return gathering->placed[index] != 0 &&
	       (group == ROOT_NODE || gathering->placed_under[index] == group);
}

/* Places the callers that are not in the tree yet, so that each node is visited about once. */
static uint32_t place_node(struct gathering *gathering, uint32_t group, uint32_t index)
{
	size_t count = 0;

	while (index >= TOP_LIMIT && !is_placed(gathering, group, index)) {
		const struct stack_node node = profile_node(gathering->profile, index);

		if (count == gathering->pending_capacity)
			gathering->pending =
				memory_grow(gathering->pending, gathering->pending_capacity++,
					    sizeof(struct pending_node));
		gathering->pending[count++] = (struct pending_node){index, node.site};
		index = node.parent;
	}
	uint32_t node = index < TOP_LIMIT ? place_top(gathering, group, index)
					  : gathering->placed[index] - 1;

	while (count-- > 0) {
		const struct pending_node pending = gathering->pending[count];

		if (pending.site != NO_INDEX)
			node = place_site(gathering, node, pending.site);
		gathering->placed[pending.index] = node + 1;
		if (group != ROOT_NODE)
			gathering->placed_under[pending.index] = group;
	}
	return node;
}

static const struct gathered_probe *place_probe(struct gathering *gathering, uint32_t index)
{
	const struct named_probe *named = &gathering->input->names.probes[index];
	struct gathered_probe *probe = &gathering->probes[index];

	if (!probe->placed) {
		probe->placed = true;
		probe->function =
			builder_function(gathering->builder, &named->frame, named->module);
		probe->frame =
			sieve_hides(gathering->sieve, probe->verdict)
				? NO_INDEX
				: builder_frame(gathering->builder, &named->frame, named->module);
	}
	return probe;
}

/* NO_INDEX if no frame is left. A sample has no frame of its own, unless it has no other. */
static uint32_t place_entry(struct gathering *gathering, const struct entry *entry)
{
	const uint32_t group = place_group(gathering, entry);
	const uint32_t caller = place_node(gathering, group, entry->node);
	const bool is_sample = gathering->selection->series->kind == SERIES_SAMPLES;
	uint32_t function = NO_INDEX;
	uint32_t leaf = caller;

	if (!is_sample || (caller == group && entry->node < TOP_LIMIT)) {
		const struct gathered_probe *probe = place_probe(gathering, entry->probe);

		function = is_sample ? NO_INDEX : probe->function;
		if (probe->frame != NO_INDEX)
			leaf = builder_child(gathering->builder, caller, probe->frame);
	}
	return leaf != group ? builder_stack(gathering->builder, caller, leaf, function) : NO_INDEX;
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

static void gather_entry(struct gathering *gathering, struct entry *entry, struct probe_sums *sums)
{
	struct selection *selection = gathering->selection;
	const bool is_base = gathering->input->is_base;
	const verdict callers = gathering->verdicts != NULL ? gathering->verdicts[entry->node] : 0;

	/* Exact totals have no stacks, so a filter on stacks is left with the estimates. */
	if (gathering->sieve->active && entry->is_exact_total)
		return;
	entry->is_estimate &= !gathering->sieve->active;
	if (!gathering->probes[entry->probe].kept || !keeps_thread(gathering, entry) ||
	    !keeps_stack(gathering, entry,
			 verdict_join(callers, gathering->probes[entry->probe].verdict)))
		return;
	if (!entry->is_estimate)
		sums->hits = value_add(sums->hits, entry->hits);
	call_times_add(&sums->times, &entry->times);
	if (gathering->profile->probes[entry->probe].series != gathering->series)
		return;
	if (gathering->outermost_time)
		entry->values[METRIC_TIME] =
			callers & VERDICT_PROBED ? 0 : entry->times.outermost_ns;
	if (!entry->is_exact_total) {
		const bool is_free = selection->series->kind == SERIES_HEAP &&
				     entry->values[METRIC_COUNT] == 0 &&
				     entry->values[METRIC_BYTES] == 0;
		const uint32_t stack = is_free ? NO_INDEX : place_entry(gathering, entry);

		if (stack == NO_INDEX)
			return;
		add_to_stack(selection, stack, entry, is_base);
	}
	if (entry->node < TOP_LIMIT)
		add_doubt(gathering, entry, true);
	entry_add_to_totals(entry, is_base ? selection->base_totals : selection->totals);
}

static void gathering_deinit(struct gathering *gathering)
{
	free(gathering->probes);
	free(gathering->sites);
	free(gathering->site_frames);
	free(gathering->kept_threads);
	free(gathering->groups);
	free(gathering->verdicts);
	free(gathering->placed);
	free(gathering->placed_under);
	free(gathering->pending);
}

void gather_input(struct builder *builder, struct sieve *sieve, const struct input *input,
		  struct probe_sums *sums)
{
	struct selection *selection = builder->selection;
	const struct profile *profile = &input->profile;
	const uint32_t series = input_series(input, selection->series);
	AUTO(gathering_deinit)
	struct gathering gathering = {
		.builder = builder,
		.selection = selection,
		.sieve = sieve,
		.texts = namer_texts(selection->inputs->namer),
		.input = input,
		.profile = profile,
		.series = series != NO_INDEX ? series : (uint32_t)profile->series_count,
		.outermost_time = selection->series->timed && selection->filter.probe != NULL,
		.probes = NEW_ARRAY(struct gathered_probe, profile->probe_count),
		.sites = NEW_ARRAY(struct gathered_site, profile->site_count),
		.kept_threads = NEW_ARRAY(bool, profile->thread_count),
		.groups = NEW_ARRAY(uint32_t,
				    MAX_OF(profile->probe_count, profile->thread_count + 1)),
		.placed = NEW_ARRAY(uint32_t, profile->node_count),
	};
	struct entry_cursor cursor = {0};
	struct entry entry;

	if (selection->filter.by != GROUP_NONE)
		gathering.placed_under = NEW_ARRAY(uint32_t, profile->node_count);
	judge_probes_and_threads(&gathering);
	if (sieve->active || gathering.outermost_time)
		judge_nodes(&gathering);
	while (profile_next_entry(profile, &cursor, &entry))
		gather_entry(&gathering, &entry, &sums[entry.probe]);
}
