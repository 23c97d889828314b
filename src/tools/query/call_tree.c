#include "query/call_tree.h"

#include "util/xalloc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LABEL_BYTES ((size_t)64 << 20)
#define MAX_LISTED 4
#define SHORT_LABEL 200

static void add_node(struct call_tree *tree, struct node node)
{
	struct selection *selection = tree->selection;

	tree->first_stack = memory_grow(tree->first_stack, selection->node_count, sizeof(uint32_t));
	tree->first_stack[selection->node_count] = NO_INDEX;
	APPEND(selection->nodes, selection->node_count) = node;
}

void call_tree_start(struct call_tree *tree)
{
	struct selection *selection = tree->selection;

	add_node(tree, (struct node){.frame = NO_INDEX});
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (series_lacks(selection->series, metric) != NULL)
			continue;
		selection->values[metric] = NEW_ARRAY(int64_t, 0);
		if (selection->inputs->has_base)
			selection->base_values[metric] = NEW_ARRAY(int64_t, 0);
	}
	if (selection->series->timed)
		selection->times = NEW_ARRAY(struct call_times, 0);
}

void call_tree_finish(struct call_tree *tree)
{
	struct selection *selection = tree->selection;
	uint32_t *depths = tree->first_stack;

	depths[ROOT_NODE] = 0;
	selection->nodes[ROOT_NODE].first_child = ROOT_NODE;
	for (uint32_t i = 1; i < selection->node_count; i++) {
		struct node *node = &selection->nodes[i];

		node->first_child = ROOT_NODE;
		node->next_sibling = selection->nodes[node->parent].first_child;
		selection->nodes[node->parent].first_child = i;
		depths[i] = depths[node->parent] + 1;
		selection->max_depth = MAX_OF(selection->max_depth, depths[i]);
	}
	map_deinit(&tree->functions);
	map_deinit(&tree->frames);
	map_deinit(&tree->origins);
	map_deinit(&tree->further_stacks);
	map_deinit(&tree->threads);
	map_deinit(&tree->stack_labels);
	map_deinit(&tree->further_children);
	free(tree->first_stack);
}

uint32_t call_tree_function(struct call_tree *tree, const struct named_frame *frame,
			    const char *module)
{
	struct selection *selection = tree->selection;
	const bool is_wrapper = frame->is_wrapper && selection->series->kind == SERIES_HEAP &&
				!selection->filter.no_wrappers;
	const uint32_t fresh = selection->function_count;
	const uint32_t index =
		map_intern(&tree->functions, (uintptr_t)frame->name, is_wrapper, fresh);

	if (index >= fresh)
		APPEND(selection->functions, selection->function_count) = (struct function){
			frame->name, frame->symbol, frame->file, module, is_wrapper, false, false};
	if (selection->functions[index].file[0] == '\0')
		selection->functions[index].file = frame->file;
	return index;
}

/* Every line repeats its function's name, so huge names could make a small file fill the memory. */
static const char *label_with_line(struct call_tree *tree, const struct named_frame *frame)
{
	struct string_table *texts = symbolizer_strings(tree->selection->inputs->symbolizer);
	const int most = tree->label_bytes < MAX_LABEL_BYTES ? INT_MAX : SHORT_LABEL;
	const char *label = string_format(texts, "%.*s %.*s%s%.0u", most, frame->name, most,
					  frame->file, frame->line != 0 ? ":" : "", frame->line);

	tree->label_bytes += strlen(label);
	return label;
}

static uint32_t frame_of(struct call_tree *tree, const struct named_frame *frame,
			 const char *module, uint32_t function)
{
	struct selection *selection = tree->selection;
	const bool by_line = selection->filter.lines && frame->file[0] != '\0';
	struct frame added = {
		.label = frame->name,
		.file = frame->file,
		.module = module,
		.line = by_line ? frame->line : 0,
		.function = function,
	};
	const uint32_t fresh = selection->frame_count;
	uint64_t origin = by_line ? (uintptr_t)frame->file : 0;

	if (selection->filter.modules)
		origin = map_intern(&tree->origins, origin, *module != '\0' ? (uintptr_t)module : 0,
				    (uint32_t)tree->origins.count);
	const uint32_t index = map_intern(
		&tree->frames, (uint64_t)added.function << 32 | added.line, origin, fresh);

	if (index != fresh)
		return index;
	if (by_line)
		added.label = label_with_line(tree, frame);
	APPEND(selection->frames, selection->frame_count) = added;
	return index;
}

uint32_t call_tree_frame(struct call_tree *tree, const struct named_frame *frame,
			 const char *module)
{
	return frame_of(tree, frame, module, call_tree_function(tree, frame, module));
}

/* Many of a script's functions share a name. Folders are left out, since they vary with --base. */
uint32_t call_tree_mixed_frame(struct call_tree *tree, const struct named_frame *frame,
			       const char *module)
{
	struct selection *selection = tree->selection;
	const char *file = string_intern(symbolizer_strings(selection->inputs->symbolizer),
					 script_file_name(frame->file));
	const uint32_t fresh = selection->function_count;
	const uint32_t index =
		map_intern(&tree->functions, (uintptr_t)frame->name, (uintptr_t)file, fresh);

	if (index >= fresh)
		APPEND(selection->functions, selection->function_count) = (struct function){
			frame->name, frame->symbol, frame->file, module, .is_mixed = true};
	tree->has_mixed = true;
	return frame_of(tree, frame, module, index);
}

uint32_t call_tree_frame_at_caller(struct call_tree *tree, uint32_t frame, uint32_t caller)
{
	const struct selection *selection = tree->selection;

	if (caller == ROOT_NODE || selection->frames[selection->nodes[caller].frame].line == 0)
		return frame;
	const struct frame *place = &selection->frames[selection->nodes[caller].frame];
	const uint32_t index = selection->frames[frame].function;
	const struct function *function = &selection->functions[index];

	return frame_of(tree,
			&(struct named_frame){
				.name = function->name, .file = place->file, .line = place->line},
			function->module, index);
}

uint32_t call_tree_mark(struct call_tree *tree, const char *name)
{
	struct selection *selection = tree->selection;
	const uint32_t frame =
		call_tree_frame(tree, &(struct named_frame){name, name, "", 0, false}, "");

	selection->functions[selection->frames[frame].function].is_mark = true;
	return frame;
}

uint32_t call_tree_thread(struct call_tree *tree, struct named_thread thread)
{
	struct selection *selection = tree->selection;
	const uint32_t fresh = (uint32_t)selection->thread_count;
	const uint32_t index = map_intern(
		&tree->threads, hash64_pair((uintptr_t)thread.name, (uintptr_t)thread.process_name),
		(uint64_t)thread.pid << 32 | thread.tid, fresh);

	if (index >= fresh)
		APPEND(selection->threads, selection->thread_count) = thread;
	return index;
}

static uint32_t hashed_child(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
	const uint32_t fresh = tree->selection->node_count;
	const uint32_t child = map_intern(&tree->further_children, parent, frame, fresh);

	if (child == fresh)
		add_node(tree, (struct node){.parent = parent, .frame = frame});
	return child;
}

/* Most nodes have few children, which lie near them in memory, as a hash table's slots do not. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
	struct selection *selection = tree->selection;
	const uint32_t first = selection->nodes[parent].first_child;
	const uint32_t fresh = selection->node_count;
	size_t listed = 0;

	for (uint32_t child = first; child != ROOT_NODE;
	     child = selection->nodes[child].next_sibling, listed++)
		if (selection->nodes[child].frame == frame)
			return child;
	if (listed == MAX_LISTED)
		return hashed_child(tree, parent, frame);
	selection->nodes[parent].first_child = fresh;
	add_node(tree, (struct node){.parent = parent, .frame = frame, .next_sibling = first});
	return fresh;
}

static const struct function *function_at(const struct selection *selection, uint32_t node)
{
	return &selection->functions[selection->frames[selection->nodes[node].frame].function];
}

static uint32_t charged_node(const struct call_tree *tree, uint32_t caller, uint32_t leaf)
{
	const struct selection *selection = tree->selection;
	const bool is_group =
		selection->filter.by != GROUP_NONE && selection->nodes[caller].parent == ROOT_NODE;
	/* Where every function is timed, a function's flat time is its own. */
	const bool own_time = selection->series->every_function && selection->metric == METRIC_TIME;
	uint32_t node = caller;

	if (caller == ROOT_NODE || is_group || own_time)
		return leaf;
	for (uint32_t at = caller;
	     tree->has_mixed && !selection->filter.no_wrappers && at != ROOT_NODE;
	     at = selection->nodes[at].parent)
		if (function_at(selection, at)->is_mixed)
			return at;
	while (node != ROOT_NODE && function_at(selection, node)->is_wrapper)
		node = selection->nodes[node].parent;
	return node == ROOT_NODE || function_at(selection, node)->is_mark ? caller : node;
}

/* A column that the series lacks stays NULL. */
static void *lengthen(void *column, size_t count, size_t size)
{
	if (column == NULL)
		return NULL;
	char *grown = memory_grow(column, count, size);

	memset(grown + count * size, 0, size);
	return grown;
}

static void add_stack(struct selection *selection, struct stack stack)
{
	const size_t count = selection->stack_count;

	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		selection->values[metric] =
			lengthen(selection->values[metric], count, sizeof(int64_t));
		selection->base_values[metric] =
			lengthen(selection->base_values[metric], count, sizeof(int64_t));
	}
	selection->times = lengthen(selection->times, count, sizeof(struct call_times));
	APPEND(selection->stacks, selection->stack_count) = stack;
}

uint32_t call_tree_stack(struct call_tree *tree, uint32_t caller, uint32_t leaf, uint32_t probe,
			 uint32_t thread, const char *key)
{
	struct selection *selection = tree->selection;
	const uint32_t fresh = selection->stack_count;
	uint32_t index = tree->first_stack[leaf];

	/* Only hidden probes, and the keys and threads of one stack, share a leaf. */
	if (index == NO_INDEX)
		index = tree->first_stack[leaf] = fresh;
	else if (selection->stacks[index].probe != probe || selection->stacks[index].key != key ||
		 selection->stacks[index].thread != thread)
		index = map_intern(&tree->further_stacks, (uint64_t)leaf << 32 | probe,
				   map_intern(&tree->stack_labels, (uintptr_t)key, thread,
					      (uint32_t)tree->stack_labels.count),
				   fresh);
	if (index == fresh)
		add_stack(selection,
			  (struct stack){
				  {charged_node(tree, caller, leaf), leaf}, probe, thread, key});
	return index;
}
