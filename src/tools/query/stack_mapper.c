#include "query/stack_mapper.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct mapped_probe {
	bool mapped;
	uint32_t function;
	uint32_t frame; /* NO_INDEX if hidden */
};

struct mapped_site {
	uint32_t first, count; /* in `site_frames`, outermost first */
	bool listed;
};

struct pending_node {
	uint32_t index, site;
};

void stack_mapper_init(struct stack_mapper *mapper, struct call_tree *tree,
		       struct frame_filter *frame_filter, const struct input *input)
{
	const struct profile *profile = &input->profile;

	*mapper = (struct stack_mapper){
		.tree = tree,
		.frame_filter = frame_filter,
		.input = input,
		.probes = NEW_ARRAY(struct mapped_probe, profile->probe_count),
		.sites = NEW_ARRAY(struct mapped_site, profile->site_count),
		.groups = NEW_ARRAY(uint32_t, profile->probe_count + profile->thread_count +
						      profile->key_count + 1),
		.keys = NEW_ARRAY(const char *, profile->key_count),
		.threads = NEW_ARRAY(uint32_t, profile->thread_count),
		.mapped = NEW_ARRAY(uint32_t, profile->node_count),
	};
	if (tree->selection->filter.by != GROUP_NONE)
		mapper->mapped_under = NEW_ARRAY(uint32_t, profile->node_count);
}

void stack_mapper_deinit(struct stack_mapper *mapper)
{
	free(mapper->probes);
	free(mapper->sites);
	free(mapper->site_frames);
	free(mapper->groups);
	free((void *)mapper->keys);
	free(mapper->threads);
	free(mapper->mapped);
	free(mapper->mapped_under);
	free(mapper->pending);
	*mapper = (struct stack_mapper){0};
}

static struct string_table *texts_of(const struct stack_mapper *mapper)
{
	return symbolizer_strings(mapper->tree->selection->inputs->symbolizer);
}

/* Ids differ from run to run, so with --base a group goes by its name alone. */
static const char *group_label(const struct stack_mapper *mapper, const char *kind, uint32_t id,
			       const char *name)
{
	if (id == 0 || mapper->tree->selection->inputs->has_base)
		return string_format(texts_of(mapper), "[%s %.1000s]", kind, name);
	return string_format(texts_of(mapper), "[%s %u %.1000s]", kind, id, name);
}

const char *stack_mapper_key(struct stack_mapper *mapper, const struct entry *entry)
{
	if (entry->key == NO_INDEX)
		return NULL;
	if (mapper->keys[entry->key] == NULL)
		mapper->keys[entry->key] =
			string_intern(texts_of(mapper), mapper->input->profile.keys[entry->key]);
	return mapper->keys[entry->key];
}

static const char *group_name(const struct stack_mapper *mapper, const struct entry *entry,
			      enum grouping by)
{
	if (by == GROUP_KEY)
		return string_format(texts_of(mapper), "[key %s]",
				     entry->key != NO_INDEX
					     ? mapper->input->profile.keys[entry->key]
					     : NO_KEY_NAME);
	if (by == GROUP_PROBE)
		return group_label(mapper, "probe", 0,
				   mapper->input->names.probes[entry->probe].frame.name);
	if (entry->thread == NO_INDEX)
		return group_label(mapper, by == GROUP_THREAD ? "thread" : "process", 0, "unknown");
	const struct thread *thread = &mapper->input->profile.threads[entry->thread];
	const struct process *process = &mapper->input->profile.processes[thread->process];

	if (by == GROUP_PROCESS)
		return group_label(mapper, process->runs > 1 ? "ended processes" : "process",
				   process_id(process), process->name);
	if (thread->tid == 0 && strcmp(thread->name, ENDED_THREADS_NAME) == 0)
		return string_intern(texts_of(mapper), thread->name);
	return group_label(mapper, thread->tid == 0 ? "ended threads" : "thread", thread->tid,
			   thread->name);
}

const char *stack_mapper_thread(const struct stack_mapper *mapper, const struct entry *entry)
{
	return group_name(mapper, entry, GROUP_THREAD);
}

static uint32_t map_group(struct stack_mapper *mapper, const struct entry *entry)
{
	const enum grouping by = mapper->tree->selection->filter.by;

	if (by == GROUP_NONE)
		return ROOT_NODE;
	/* NO_INDEX wraps to the first. */
	const uint32_t number = (by == GROUP_KEY ? entry->key : entry->thread) + 1;
	uint32_t *group = &mapper->groups[by == GROUP_PROBE ? entry->probe : number];

	if (*group == ROOT_NODE)
		*group = call_tree_child(
			mapper->tree, ROOT_NODE,
			call_tree_mark(mapper->tree, group_name(mapper, entry, by)));
	return *group;
}

static uint32_t map_site(struct stack_mapper *mapper, uint32_t parent, uint32_t index)
{
	const struct named_site *place = &mapper->input->names.sites[index];
	struct mapped_site *site = &mapper->sites[index];

	if (!site->listed) {
		site->first = (uint32_t)mapper->site_frame_count;
		for (size_t i = place->frame_count; i-- > 0;)
			if (!frame_filter_hides(mapper->frame_filter,
						frame_filter_match(mapper->frame_filter,
								   &place->frames[i],
								   place->module)))
				APPEND(mapper->site_frames, mapper->site_frame_count) =
					(place->role == SITE_MIXED ? call_tree_mixed_frame
								   : call_tree_frame)(
						mapper->tree, &place->frames[i], place->module);
		site->count = (uint32_t)mapper->site_frame_count - site->first;
		site->listed = true;
	}
	for (size_t i = 0; i < site->count; i++) {
		uint32_t frame = mapper->site_frames[site->first + i];

		if (place->role == SITE_CORE_METHOD)
			frame = call_tree_frame_at_caller(mapper->tree, frame, parent);
		parent = call_tree_child(mapper->tree, parent, frame);
	}
	return parent;
}

static uint32_t map_top(struct stack_mapper *mapper, uint32_t group, enum stack_top top)
{
	const char *name = stack_top_name(top);

	if (name == NULL || frame_filter_hides(mapper->frame_filter,
					       frame_filter_match_top(mapper->frame_filter, top)))
		return group;
	return call_tree_child(mapper->tree, group,
			       call_tree_mark(mapper->tree, string_intern(texts_of(mapper), name)));
}

static bool is_mapped(const struct stack_mapper *mapper, uint32_t group, uint32_t index)
{
	return mapper->mapped[index] != 0 &&
	       (group == ROOT_NODE || mapper->mapped_under[index] == group);
}

/* Maps the callers that are not in the tree yet, so that each node is visited about once. */
static uint32_t map_node(struct stack_mapper *mapper, uint32_t group, uint32_t index)
{
	size_t count = 0;

	while (index >= TOP_LIMIT && !is_mapped(mapper, group, index)) {
		const struct stack_node node = profile_node(&mapper->input->profile, index);

		if (count == mapper->pending_capacity)
			mapper->pending = memory_grow(mapper->pending, mapper->pending_capacity++,
						      sizeof(struct pending_node));
		mapper->pending[count++] = (struct pending_node){index, node.site};
		index = node.parent;
	}
	uint32_t node =
		index < TOP_LIMIT ? map_top(mapper, group, index) : mapper->mapped[index] - 1;

	while (count-- > 0) {
		const struct pending_node pending = mapper->pending[count];

		if (pending.site != NO_INDEX)
			node = map_site(mapper, node, pending.site);
		mapper->mapped[pending.index] = node + 1;
		if (group != ROOT_NODE)
			mapper->mapped_under[pending.index] = group;
	}
	return node;
}

static const struct mapped_probe *map_probe(struct stack_mapper *mapper, uint32_t index)
{
	const struct named_probe *named = &mapper->input->names.probes[index];
	struct mapped_probe *probe = &mapper->probes[index];

	if (!probe->mapped) {
		probe->mapped = true;
		probe->function = call_tree_function(mapper->tree, &named->frame, named->module);
		probe->frame =
			frame_filter_hides(mapper->frame_filter,
					   frame_filter_match(mapper->frame_filter, &named->frame,
							      named->module))
				? NO_INDEX
				: call_tree_frame(mapper->tree, &named->frame, named->module);
	}
	return probe;
}

static uint32_t map_thread(struct stack_mapper *mapper, uint32_t index)
{
	const struct selection *selection = mapper->tree->selection;

	if (!selection->filter.threads || index == NO_INDEX)
		return NO_INDEX;
	const struct thread *thread = &mapper->input->profile.threads[index];
	const struct process *process = &mapper->input->profile.processes[thread->process];

	if (mapper->threads[index] == 0)
		mapper->threads[index] =
			1 +
			call_tree_thread(
				mapper->tree,
				(struct named_thread){
					.name = string_intern(texts_of(mapper), thread->name),
					.process_name =
						string_intern(texts_of(mapper), process->name),
					.tid = selection->inputs->has_base ? 0 : thread->tid,
					.pid = selection->inputs->has_base ? 0
									   : process_id(process),
				});
	return mapper->threads[index] - 1;
}

/* A sample has no frame of its own, unless it has no other. */
uint32_t stack_mapper_map(struct stack_mapper *mapper, const struct entry *entry)
{
	const uint32_t group = map_group(mapper, entry);
	const uint32_t caller = map_node(mapper, group, entry->node);
	const bool is_sample = mapper->tree->selection->series->kind == SERIES_SAMPLES;
	uint32_t function = NO_INDEX;
	uint32_t leaf = caller;

	if (!is_sample || (caller == group && entry->node < TOP_LIMIT)) {
		const struct mapped_probe *probe = map_probe(mapper, entry->probe);

		function = is_sample ? NO_INDEX : probe->function;
		if (probe->frame != NO_INDEX)
			leaf = call_tree_child(mapper->tree, caller, probe->frame);
	}
	return leaf != group ? call_tree_stack(mapper->tree, caller, leaf, function,
					       map_thread(mapper, entry->thread),
					       stack_mapper_key(mapper, entry))
			     : NO_INDEX;
}
