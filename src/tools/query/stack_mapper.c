#include "query/stack_mapper.h"

#include "util/xalloc.h"

#include <stdlib.h>

struct placed_probe {
	bool placed;
	uint32_t function;
	uint32_t frame; /* NO_INDEX if hidden */
};

struct placed_site {
	uint32_t first, count; /* in `site_frames`, outermost first */
	bool listed;
};

struct pending_node {
	uint32_t index, site;
};

void placer_init(struct placer *placer, struct builder *builder, struct sieve *sieve,
		 const struct input *input)
{
	const struct profile *profile = &input->profile;

	*placer = (struct placer){
		.builder = builder,
		.sieve = sieve,
		.input = input,
		.probes = NEW_ARRAY(struct placed_probe, profile->probe_count),
		.sites = NEW_ARRAY(struct placed_site, profile->site_count),
		.groups = NEW_ARRAY(uint32_t,
				    MAX_OF(profile->probe_count, profile->thread_count + 1)),
		.placed = NEW_ARRAY(uint32_t, profile->node_count),
	};
	if (builder->selection->filter.by != GROUP_NONE)
		placer->placed_under = NEW_ARRAY(uint32_t, profile->node_count);
}

void placer_deinit(struct placer *placer)
{
	free(placer->probes);
	free(placer->sites);
	free(placer->site_frames);
	free(placer->groups);
	free(placer->placed);
	free(placer->placed_under);
	free(placer->pending);
	*placer = (struct placer){0};
}

static struct pool *texts_of(const struct placer *placer)
{
	return namer_texts(placer->builder->selection->inputs->namer);
}

/* Ids differ from run to run, so with --base a group goes by its name alone. */
static const char *group_label(const struct placer *placer, const char *kind, uint32_t id,
			       const char *name)
{
	if (id == 0 || placer->builder->selection->inputs->has_base)
		return pool_format(texts_of(placer), "[%s %.1000s]", kind, name);
	return pool_format(texts_of(placer), "[%s %u %.1000s]", kind, id, name);
}

static const char *group_name(const struct placer *placer, const struct entry *entry)
{
	const enum grouping by = placer->builder->selection->filter.by;

	if (by == GROUP_PROBE)
		return group_label(placer, "probe", 0,
				   placer->input->names.probes[entry->probe].frame.name);
	if (entry->thread == NO_INDEX)
		return group_label(placer, by == GROUP_THREAD ? "thread" : "process", 0, "unknown");
	const struct thread *thread = &placer->input->profile.threads[entry->thread];
	const struct process *process = &placer->input->profile.processes[thread->process];

	if (by == GROUP_PROCESS)
		return group_label(placer, "process", process->pid, process->name);
	return thread->tid == 0 ? pool_intern(texts_of(placer), thread->name)
				: group_label(placer, "thread", thread->tid, thread->name);
}

static uint32_t place_group(struct placer *placer, const struct entry *entry)
{
	const enum grouping by = placer->builder->selection->filter.by;

	if (by == GROUP_NONE)
		return ROOT_NODE;
	/* NO_INDEX wraps to the first. */
	uint32_t *group = &placer->groups[by == GROUP_PROBE ? entry->probe : entry->thread + 1];

	if (*group == ROOT_NODE)
		*group = builder_child(placer->builder, ROOT_NODE,
				       builder_mark(placer->builder, group_name(placer, entry)));
	return *group;
}

static uint32_t place_site(struct placer *placer, uint32_t parent, uint32_t index)
{
	struct placed_site *site = &placer->sites[index];

	if (!site->listed) {
		const struct place *place = &placer->input->names.sites[index];

		site->first = (uint32_t)placer->site_frame_count;
		for (size_t i = place->frame_count; i-- > 0;)
			if (!sieve_hides(
				    placer->sieve,
				    sieve_judge(placer->sieve, &place->frames[i], place->module)))
				APPEND(placer->site_frames, placer->site_frame_count) =
					builder_frame(placer->builder, &place->frames[i],
						      place->module);
		site->count = (uint32_t)placer->site_frame_count - site->first;
		site->listed = true;
	}
	for (size_t i = 0; i < site->count; i++)
		parent = builder_child(placer->builder, parent,
				       placer->site_frames[site->first + i]);
	return parent;
}

static uint32_t place_top(struct placer *placer, uint32_t group, enum stack_top top)
{
	const char *name = stack_top_name(top);

	if (name == NULL || sieve_hides(placer->sieve, sieve_judge_top(placer->sieve, top)))
		return group;
	return builder_child(placer->builder, group,
			     builder_mark(placer->builder, pool_intern(texts_of(placer), name)));
}

static bool is_placed(const struct placer *placer, uint32_t group, uint32_t index)
{
	return placer->placed[index] != 0 &&
	       (group == ROOT_NODE || placer->placed_under[index] == group);
}

/* Places the callers that are not in the tree yet, so that each node is visited about once. */
static uint32_t place_node(struct placer *placer, uint32_t group, uint32_t index)
{
	size_t count = 0;

	while (index >= TOP_LIMIT && !is_placed(placer, group, index)) {
		const struct stack_node node = profile_node(&placer->input->profile, index);

		if (count == placer->pending_capacity)
			placer->pending = memory_grow(placer->pending, placer->pending_capacity++,
						      sizeof(struct pending_node));
		placer->pending[count++] = (struct pending_node){index, node.site};
		index = node.parent;
	}
	uint32_t node =
		index < TOP_LIMIT ? place_top(placer, group, index) : placer->placed[index] - 1;

	while (count-- > 0) {
		const struct pending_node pending = placer->pending[count];

		if (pending.site != NO_INDEX)
			node = place_site(placer, node, pending.site);
		placer->placed[pending.index] = node + 1;
		if (group != ROOT_NODE)
			placer->placed_under[pending.index] = group;
	}
	return node;
}

static const struct placed_probe *place_probe(struct placer *placer, uint32_t index)
{
	const struct named_probe *named = &placer->input->names.probes[index];
	struct placed_probe *probe = &placer->probes[index];

	if (!probe->placed) {
		probe->placed = true;
		probe->function = builder_function(placer->builder, &named->frame, named->module);
		probe->frame =
			sieve_hides(placer->sieve,
				    sieve_judge(placer->sieve, &named->frame, named->module))
				? NO_INDEX
				: builder_frame(placer->builder, &named->frame, named->module);
	}
	return probe;
}

/* A sample has no frame of its own, unless it has no other. */
uint32_t placer_place(struct placer *placer, const struct entry *entry)
{
	const uint32_t group = place_group(placer, entry);
	const uint32_t caller = place_node(placer, group, entry->node);
	const bool is_sample = placer->builder->selection->series->kind == SERIES_SAMPLES;
	uint32_t function = NO_INDEX;
	uint32_t leaf = caller;

	if (!is_sample || (caller == group && entry->node < TOP_LIMIT)) {
		const struct placed_probe *probe = place_probe(placer, entry->probe);

		function = is_sample ? NO_INDEX : probe->function;
		if (probe->frame != NO_INDEX)
			leaf = builder_child(placer->builder, caller, probe->frame);
	}
	return leaf != group ? builder_stack(placer->builder, caller, leaf, function) : NO_INDEX;
}
