/* --holders: what keeps memory alive, from the roots down, the largest first. */
#include <stdlib.h>

#include "query/ranking.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/snapshot_line.h"
#include "util/xalloc.h"

struct holder_listing {
	const struct selection *selection;
	struct terminal terminal;
	int64_t *retained, *own, *blocks; /* by node */
	int64_t *weights;                 /* sums of magnitudes, since changes may cancel */
	double least;
	struct ranked *pending; /* the nodes still to be written, with their depths as values */
	size_t pending_count, left_out;
};

static void holder_listing_deinit(struct holder_listing *listing)
{
	free(listing->retained);
	free(listing->own);
	free(listing->blocks);
	free(listing->weights);
	free(listing->pending);
}

static void push_children(struct holder_listing *listing, uint32_t parent, int64_t depth)
{
	const struct selection *selection = listing->selection;
	AUTO(memory_release) struct ranked *order = NULL;
	size_t count = 0;

	for (uint32_t node = selection->nodes[parent].first_child; node != ROOT_NODE;
	     node = selection->nodes[node].next_sibling) {
		const int64_t weight = listing->weights[node];

		if (weight != 0 && (double)weight >= listing->least)
			APPEND(order, count) = (struct ranked){
				weight, selection->frames[selection->nodes[node].frame].label,
				node};
		else
			listing->left_out += weight != 0;
	}
	ranking_sort(order, count);
	while (count-- > 0) {
		order[count].value = depth;
		listing->pending[listing->pending_count++] = order[count];
	}
}

/* A root that holds the blocks of one function alone shares that function's row. */
static uint32_t only_child(const struct holder_listing *listing, uint32_t node)
{
	const struct selection *selection = listing->selection;

	for (uint32_t child = selection->nodes[node].first_child;
	     listing->blocks[node] == 0 && child != ROOT_NODE;
	     child = selection->nodes[child].next_sibling)
		if (listing->weights[child] == listing->weights[node] &&
		    listing->blocks[child] != 0 &&
		    selection->functions[selection->frames[selection->nodes[node].frame].function]
			    .is_mark)
			return child;
	return node;
}

static void write_holder(struct holder_listing *listing, struct ranked visit)
{
	const struct selection *selection = listing->selection;
	const uint32_t node = only_child(listing, visit.index);
	struct line line = {.terminal = &listing->terminal};
	AUTO(memory_release)
	char *name = node == visit.index
			     ? memory_format("%s", visit.label)
			     : memory_format("%s -> %s", visit.label,
					     selection->frames[selection->nodes[node].frame].label);

	line_value(&line, selection, METRIC_RETAINED, listing->retained[node]);
	line_percent(&line, selection, METRIC_RETAINED, listing->retained[node]);
	line_value(&line, selection, METRIC_RETAINED, listing->own[node]);
	line_value(&line, selection, METRIC_LIVE_COUNT, listing->blocks[node]);
	line_end(&line, 2 * (size_t)visit.value, name);
	push_children(listing, node, visit.value + 1);
}

static bool write_holders(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	const int64_t *values = selection->values[METRIC_RETAINED];
	AUTO(memory_release) int64_t *magnitudes = NEW_ARRAY(int64_t, selection->stack_count);
	AUTO(holder_listing_deinit)
	struct holder_listing listing = {
		.selection = selection,
		.terminal = terminal_of(call->out),
		.retained = selection_sums(selection, values, END_AT_PROBE),
		.own = selection_own_sums(selection, values, END_AT_PROBE),
		.blocks = selection_own_sums(selection, selection->values[METRIC_LIVE_COUNT],
					     END_AT_PROBE),
		.pending = NEW_ARRAY(struct ranked, selection->node_count),
	};
	struct line line = {.terminal = &listing.terminal};

	(void)err;
	for (size_t i = 0; i < selection->stack_count; i++)
		magnitudes[i] = (int64_t)value_magnitude(values[i]);
	listing.weights = selection_sums(selection, magnitudes, END_AT_PROBE);
	listing.least = (double)listing.weights[ROOT_NODE] * call->settings.threshold / 100;
	heading_write(call);
	snapshot_line_write(&listing.terminal, selection);
	terminal_write_line(
		&listing.terminal, STYLE_BOLD,
		"Held: %s. A row retains what would be lost without it.",
		value_cell(selection, METRIC_RETAINED, listing.retained[ROOT_NODE]).text);
	putc('\n', call->out);
	line_cell(&line, "retained", VALUE_COLUMNS);
	line_cell(&line, "share", PERCENT_COLUMNS);
	line_cell(&line, "self", VALUE_COLUMNS);
	line_cell(&line, "blocks", VALUE_COLUMNS);
	line_end(&line, 0, "holder");
	push_children(&listing, ROOT_NODE, 0);
	for (size_t rows = 0; listing.pending_count > 0 && rows <= call->settings.rows - 1; rows++)
		write_holder(&listing, listing.pending[--listing.pending_count]);
	if (listing.left_out + listing.pending_count > 0)
		terminal_write_line(&listing.terminal, STYLE_DIM,
				    "(%zu smaller holders left out; --threshold=0 shows all)",
				    listing.left_out + listing.pending_count);
	return true;
}

const struct view holders_view = {"holders",
				  VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_WARNS | VIEW_IS_METRIC,
				  METRIC_RETAINED, write_holders};
