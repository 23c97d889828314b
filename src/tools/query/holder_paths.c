#include "query/holder_paths.h"

#include <stdlib.h>

#include "query/call_tree.h"
#include "reader/memory_records.h"
#include "symbolize/charged_frames.h"
#include "util/xalloc.h"

struct holder_path {
	uint32_t node;
	match_flags flags;
};

struct path_builder {
	struct call_tree tree;
	struct frame_filter *frame_filter;
	const struct input *input;
	struct map kept; /* (file, counters) */
};

/* A function that is on the path already takes the blocks, as its own stacks do in the scanner. */
static struct holder_path extend(struct path_builder *builder, struct holder_path path,
				 struct charged_frame next, bool is_root)
{
	const struct selection *selection = builder->tree.selection;
	const match_flags flags =
		frame_filter_match(builder->frame_filter, next.frame, next.module);

	path.flags = match_flags_join(path.flags, flags);
	if (frame_filter_hides(builder->frame_filter, flags))
		return path;
	const uint32_t frame = is_root ? call_tree_mark(&builder->tree, next.frame->name)
				       : call_tree_frame(&builder->tree, next.frame, next.module);
	uint32_t at = path.node;

	while (at != ROOT_NODE && selection->nodes[at].frame != frame)
		at = selection->nodes[at].parent;
	path.node = at != ROOT_NODE ? at : call_tree_child(&builder->tree, path.node, frame);
	return path;
}

static struct holder_path extend_by_blocks(struct path_builder *builder, struct holder_path path,
					   profile_ref counters)
{
	const struct input *input = builder->input;
	struct counters_origin origin;
	struct charged_frame charged;

	if (!profile_counters_origin(&input->profile, counters, &origin))
		return path;
	(void)charged_frames(&input->profile, &input->names, origin.node, origin.probe,
			     !builder->tree.selection->filter.no_wrappers, &charged, 1);
	return extend(builder, path, charged, false);
}

static struct holder_path extend_by_root(struct path_builder *builder, struct holder_path path,
					 const char *raw_name)
{
	const char *name = string_clean(
		symbolizer_strings(builder->tree.selection->inputs->symbolizer), raw_name);
	const struct named_frame frame = {.name = name, .symbol = name, .file = ""};

	return extend(builder, path, (struct charged_frame){&frame, ""}, true);
}

static void add_held(struct path_builder *builder, struct holder_path path,
		     const struct profile_held *held)
{
	static const enum metric metrics[] = {METRIC_RETAINED, METRIC_LIVE_COUNT, METRIC_COUNT};
	struct selection *selection = builder->tree.selection;
	const bool is_base = builder->input->is_base;
	int64_t *totals = is_base ? selection->base_totals : selection->totals;

	if (path.node == ROOT_NODE || (path.flags & MATCHED_IGNORE) ||
	    (selection->filter.focus != NULL && !(path.flags & MATCHED_FOCUS)))
		return;
	const uint32_t stack =
		call_tree_stack(&builder->tree, path.node, path.node, NO_INDEX, NO_INDEX, NULL);

	for (size_t i = 0; i < COUNT_OF(metrics); i++) {
		int64_t *column =
			(is_base ? selection->base_values : selection->values)[metrics[i]];

		column[stack] =
			value_add(column[stack], (int64_t)(i == 0 ? held->bytes : held->blocks));
	}
	totals[METRIC_RETAINED] = value_add(totals[METRIC_RETAINED], (int64_t)held->bytes);
}

static void add_snapshot(struct path_builder *builder, size_t file, const struct snapshot *snapshot)
{
	AUTO(memory_release)
	struct holder_path *paths = NEW_ARRAY(struct holder_path, snapshot->head.holder_count);
	struct counters_origin origin;

	for (size_t i = 0; i < snapshot->head.holder_count; i++) {
		const struct profile_holder *holder = &snapshot->holders[i];
		const struct holder_path above = holder->parent != PROFILE_NO_HOLDER
							 ? paths[holder->parent]
							 : (struct holder_path){ROOT_NODE, 0};

		paths[i] = holder->counters != 0
				   ? extend_by_blocks(builder, above, holder->counters)
				   : extend_by_root(builder, above,
						    snapshot->raw_texts + holder->name);
	}
	for (size_t i = 0; i < snapshot->head.held_count; i++) {
		const struct profile_held *held = &snapshot->held[i];

		if (map_get(&builder->kept, file, held->counters) != MAP_ABSENT &&
		    profile_counters_origin(&builder->input->profile, held->counters, &origin) &&
		    origin.process == snapshot->process)
			add_held(builder,
				 extend_by_blocks(builder, paths[held->holder], held->counters),
				 held);
	}
}

static void clear_stacks(struct selection *selection)
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		free(selection->values[metric]);
		free(selection->base_values[metric]);
		selection->values[metric] = selection->base_values[metric] = NULL;
	}
	free(selection->functions);
	free(selection->frames);
	free(selection->nodes);
	free(selection->stacks);
	selection->functions = NULL;
	selection->frames = NULL;
	selection->nodes = NULL;
	selection->stacks = NULL;
	selection->function_count = selection->frame_count = 0;
	selection->node_count = selection->stack_count = selection->max_depth = 0;
	selection->totals[METRIC_RETAINED] = selection->base_totals[METRIC_RETAINED] = 0;
}

void holder_paths_replace(struct selection *selection, struct frame_filter *frame_filter)
{
	struct path_builder builder = {.tree = {.selection = selection},
				       .frame_filter = frame_filter};

	clear_stacks(selection);
	call_tree_start(&builder.tree);
	for (size_t i = 0; i < selection->kept_count; i++) {
		(void)map_intern(&builder.kept, selection->kept[i].file,
				 selection->kept[i].counters, 0);
		selection->kept[i].stack = NO_INDEX;
	}
	for (size_t file = 0; file < selection->inputs->count; file++) {
		builder.input = &selection->inputs->files[file];

		const struct memory_records *records = builder.input->profile.memory;

		for (size_t i = 0; i < records->snapshot_count; i++)
			if (records->snapshots[i].is_chosen)
				add_snapshot(&builder, file, &records->snapshots[i]);
	}
	call_tree_finish(&builder.tree);
	map_deinit(&builder.kept);
}
