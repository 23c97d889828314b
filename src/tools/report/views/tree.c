/* --tree: the call tree from the root down, heaviest branch first. */
#include "query/callee_totals.h"
#include "query/ranking.h"
#include "query/startup_frames.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#include <stdlib.h>

struct visit {
	uint32_t node, depth;
};

struct tree {
	const struct selection *selection;
	struct terminal terminal;
	enum metric metric;
	bool timed;
	int64_t *own, *sums; /* by node */
	int64_t *weights; /* sums of magnitudes: under --base, changes beneath a node may cancel */
	struct callee_totals *called; /* by node, if `timed` */
	bool *is_startup;             /* by node */
	double least;
	struct visit *pending;
	size_t pending_count, pending_capacity;
	size_t left_out;
};

static void tree_deinit(struct tree *tree)
{
	free(tree->own);
	free(tree->sums);
	free(tree->weights);
	free(tree->called);
	free(tree->is_startup);
	free(tree->pending);
}

static void sum_nodes(struct tree *tree)
{
	const struct selection *selection = tree->selection;
	const int64_t *values = selection->values[tree->metric];
	AUTO(memory_release) int64_t *magnitudes = NEW_ARRAY(int64_t, selection->stack_count);

	tree->called = NEW_ARRAY(struct callee_totals, tree->timed ? selection->node_count : 0);
	for (uint32_t i = 0; i < selection->stack_count; i++) {
		magnitudes[i] = (int64_t)value_magnitude(values[i]);
		if (!tree->timed || !stack_shows_probe(selection, &selection->stacks[i]))
			continue;
		struct callee_totals *called =
			&tree->called[selection->stacks[i].end[END_AT_PROBE]];

		called->count = value_add(called->count, selection->values[METRIC_COUNT][i]);
		call_times_add(&called->times, &selection->times[i]);
	}
	tree->own = selection_own_sums(selection, values, END_AT_PROBE);
	tree->sums = selection_sums(selection, values, END_AT_PROBE);
	tree->weights = selection_sums(selection, magnitudes, END_AT_PROBE);
}

static void push_children(struct tree *tree, uint32_t parent, uint32_t depth)
{
	const struct selection *selection = tree->selection;
	const struct node *nodes = selection->nodes;
	AUTO(memory_release) struct ranked *order = NULL;
	size_t count = 0;

	for (uint32_t node = nodes[parent].first_child; node != ROOT_NODE;
	     node = nodes[node].next_sibling) {
		const bool is_empty = tree->weights[node] == 0 && !tree->timed;

		if (!is_empty && (double)tree->weights[node] >= tree->least)
			APPEND(order, count) =
				(struct ranked){tree->weights[node],
						selection->frames[nodes[node].frame].label, node};
		else
			tree->left_out += !is_empty;
	}
	ranking_sort(order, count);
	while (count-- > 0) {
		if (tree->pending_count == tree->pending_capacity)
			tree->pending = memory_grow(tree->pending, tree->pending_capacity++,
						    sizeof(struct visit));
		tree->pending[tree->pending_count++] = (struct visit){order[count].index, depth};
	}
}

static void write_titles(const struct tree *tree, struct line *line)
{
	if (tree->timed) {
		line_cell(line, "called", VALUE_COLUMNS);
		line_times(line, NULL, 0);
	} else {
		line_cell(line, "cum", VALUE_COLUMNS);
		line_cell(line, "cum%", PERCENT_COLUMNS);
		line_cell(line,
			  tree->selection->series->kind == SERIES_CALLS &&
					  tree->metric == METRIC_COUNT
				  ? "called"
				  : "self",
			  VALUE_COLUMNS);
	}
	line_end(line, 0, "name");
}

static void write_node(const struct tree *tree, struct line *line, struct visit visit)
{
	const struct selection *selection = tree->selection;

	if (tree->timed) {
		const struct callee_totals *called = &tree->called[visit.node];

		if (called->count == 0)
			line_cell(line, "-", VALUE_COLUMNS);
		else
			line_value(line, selection, METRIC_COUNT, called->count);
		line_times(line, &called->times, called->times.total_ns);
	} else {
		line_value(line, selection, tree->metric, tree->sums[visit.node]);
		line_percent(line, selection, tree->metric, tree->sums[visit.node]);
		line_value(line, selection, tree->metric, tree->own[visit.node]);
	}
	line_end(line, visit.depth, selection->frames[selection->nodes[visit.node].frame].label);
}

static bool write_tree(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	AUTO(tree_deinit)
	struct tree tree = {
		.selection = selection,
		.terminal = terminal_of(call->out),
		.metric = selection->metric,
		.timed = selection->times != NULL && !selection->inputs->has_base,
	};
	struct line line = {.terminal = &tree.terminal};

	(void)err;
	if (tree.timed && selection->filter.metric == METRIC_LIMIT)
		tree.metric = METRIC_TIME;
	sum_nodes(&tree);
	tree.is_startup = startup_nodes(selection);
	tree.least = (double)tree.weights[ROOT_NODE] * call->settings.threshold / 100;
	heading_write(call);
	write_titles(&tree, &line);
	push_children(&tree, ROOT_NODE, 0);
	while (tree.pending_count > 0) {
		const struct visit visit = tree.pending[--tree.pending_count];

		if (!tree.is_startup[visit.node])
			write_node(&tree, &line, visit);
		push_children(&tree, visit.node, visit.depth + !tree.is_startup[visit.node]);
	}
	if (tree.left_out > 0)
		terminal_write_line(
			&tree.terminal, STYLE_DIM,
			"(%zu branches under %g%% of the %s left out; --threshold=0 shows all)",
			tree.left_out, call->settings.threshold, metric_name(tree.metric));
	return true;
}

const struct view tree_view = {.name = "tree", .flags = VIEW_WARNS, .write = write_tree};
