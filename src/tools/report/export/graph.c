#include "report/export/graph.h"

#include "util/xalloc.h"

#include <math.h>
#include <stdlib.h>

/* The sum and the entropy of the ways into a frame, or out of it. */
struct spread {
	double sum, weighted_logs;
};

struct candidate {
	struct row row;
	double score;
};

static void spread_add(struct spread *spread, int64_t value)
{
	double weight = (double)value_magnitude(value);

	if (value == 0)
		return;
	spread->sum += weight;
	spread->weighted_logs += weight * log2(weight);
}

/* The end of a chain counts as one bit. */
static double spread_bits(struct spread spread)
{
	return spread.sum > 0 ? log2(spread.sum) - spread.weighted_logs / spread.sum : 1;
}

static int by_score(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->score != b->score ? ORDER_OF(b->score, a->score)
				    : ORDER_OF(a->row.frame, b->row.frame);
}

/* Prefers leaves and frames with several callers or callees to the links of a plain chain. */
static void choose_nodes(struct graph *graph, const struct selection *selection,
			 const struct table *table, size_t limit)
{
	AUTO(memory_release) struct spread *in = NEW_ARRAY(struct spread, selection->frame_count);
	AUTO(memory_release) struct spread *out = NEW_ARRAY(struct spread, selection->frame_count);
	AUTO(memory_release) struct candidate *candidates = NULL;
	size_t count = 0;

	for (size_t i = 0; i < table->edge_count; i++) {
		spread_add(&in[table->edges[i].callee], table->edges[i].value);
		spread_add(&out[table->edges[i].caller], table->edges[i].value);
	}
	for (size_t i = 0; i < table->row_count; i++) {
		struct row row = table->rows[i];
		uint64_t cum = MAX_OF(value_magnitude(row.cum), value_magnitude(row.flat));

		if (cum < graph->node_cutoff)
			continue;
		if (out[row.frame].sum > 0)
			spread_add(&out[row.frame], row.flat);
		double bits = spread_bits(in[row.frame]) + spread_bits(out[row.frame]);
		double score = round(bits * (double)cum) + (double)value_magnitude(row.flat);

		APPEND(candidates, count) = (struct candidate){row, score};
	}
	memory_sort(candidates, count, sizeof(*candidates), by_score);
	graph->small_nodes = table->row_count - count;
	graph->node_count = limit != 0 ? MIN_OF(count, limit) : count;
	graph->nodes = NEW_ARRAY(struct row, graph->node_count);
	for (size_t i = 0; i < graph->node_count; i++)
		graph->nodes[i] = candidates[i].row;
}

struct edge_finder {
	struct graph *graph;
	struct map known;
	uint32_t *last_stack; /* by edge: the last one that it counted */
	size_t count;
};

static void count_edge(struct edge_finder *finder, struct graph_edge step, uint32_t stack)
{
	struct graph *graph = finder->graph;
	uint32_t fresh = (uint32_t)graph->edge_count;
	uint32_t index = map_intern(&finder->known, step.caller, step.callee, fresh);

	if (index == fresh) {
		APPEND(graph->edges, graph->edge_count) = step;
		APPEND(finder->last_stack, finder->count) = stack;
		return;
	}
	graph->edges[index].skips |= step.skips;
	if (finder->last_stack[index] != stack)
		graph->edges[index].value = value_add(graph->edges[index].value, step.value);
	finder->last_stack[index] = stack;
}

static void find_edges(struct graph *graph, const struct selection *selection)
{
	const int64_t *values = selection->values[selection->metric];
	AUTO(memory_release) uint32_t *shown = NEW_ARRAY(uint32_t, selection->frame_count);
	struct edge_finder finder = {.graph = graph};

	for (uint32_t frame = 0; frame < selection->frame_count; frame++)
		shown[frame] = NO_INDEX;
	for (uint32_t i = 0; i < graph->node_count; i++)
		shown[graph->nodes[i].frame] = i;
	for (uint32_t stack = 0; stack < selection->stack_count; stack++) {
		struct graph_edge step = {.callee = NO_INDEX, .value = values[stack]};
		uint32_t at =
			step.value != 0 ? selection->stacks[stack].end[END_AT_FLAT] : ROOT_NODE;

		for (; at != ROOT_NODE; at = selection->nodes[at].parent) {
			step.caller = shown[selection->nodes[at].frame];
			if (step.caller == NO_INDEX) {
				step.skips = true;
				continue;
			}
			if (step.callee != NO_INDEX && step.callee != step.caller)
				count_edge(&finder, step, stack);
			step.callee = step.caller;
			step.skips = false;
		}
	}
	map_deinit(&finder.known);
	free(finder.last_stack);
}

static int by_weight(const void *left, const void *right)
{
	const struct graph_edge *a = left, *b = right;

	if (value_magnitude(a->value) != value_magnitude(b->value))
		return ORDER_OF(value_magnitude(b->value), value_magnitude(a->value));
	return a->caller != b->caller ? ORDER_OF(a->caller, b->caller)
				      : ORDER_OF(a->callee, b->callee);
}

static void drop_small_edges(struct graph *graph)
{
	uint64_t cutoff = MAX_OF(graph->edge_cutoff, 1);

	memory_sort(graph->edges, graph->edge_count, sizeof(*graph->edges), by_weight);
	while (graph->edge_count > 0 &&
	       value_magnitude(graph->edges[graph->edge_count - 1].value) < cutoff) {
		graph->edge_count--;
		graph->small_edges += graph->edges[graph->edge_count].value != 0;
	}
}

/* The edges into each node, as lists of indices that run from the lightest to the heaviest. */
struct entrances {
	uint32_t *first; /* by node */
	uint32_t *next;  /* by edge */
};

static bool leads_to(const struct graph *graph, struct entrances in, uint32_t from, uint32_t to)
{
	AUTO(memory_release) bool *seen = NEW_ARRAY(bool, graph->node_count);
	AUTO(memory_release) uint32_t *queue = NEW_ARRAY(uint32_t, graph->node_count);
	size_t count = 0;

	seen[to] = true;
	queue[count++] = to;
	for (size_t at = 0; at < count && !seen[from]; at++) {
		for (uint32_t i = in.first[queue[at]]; i != NO_INDEX; i = in.next[i]) {
			const struct graph_edge *edge = &graph->edges[i];

			if (!edge->removed && !seen[edge->caller]) {
				seen[edge->caller] = true;
				queue[count++] = edge->caller;
			}
		}
	}
	return seen[from];
}

/* A skipping edge says little if its ends are joined anyway, and no direct edge in is lighter. */
static void drop_shortcuts(struct graph *graph)
{
	AUTO(memory_release) uint32_t *first = NEW_ARRAY(uint32_t, graph->node_count);
	AUTO(memory_release) uint32_t *next = NEW_ARRAY(uint32_t, graph->edge_count);
	struct entrances in = {first, next};

	for (size_t node = 0; node < graph->node_count; node++)
		first[node] = NO_INDEX;
	for (uint32_t i = 0; i < graph->edge_count; i++) {
		next[i] = first[graph->edges[i].callee];
		first[graph->edges[i].callee] = i;
	}
	for (size_t node = graph->node_count; node-- > 0;) {
		for (uint32_t i = first[node]; i != NO_INDEX && graph->edges[i].skips;
		     i = next[i]) {
			struct graph_edge *edge = &graph->edges[i];

			edge->removed = true; /* so that the search goes round it */
			edge->removed = leads_to(graph, in, edge->caller, edge->callee);
		}
	}
}

static uint64_t share_of(uint64_t scale, double fraction)
{
	return fraction < 1 ? (uint64_t)((double)scale * fraction) : scale;
}

void graph_init(struct graph *graph, const struct selection *selection,
		const struct view_settings *settings)
{
	AUTO(table_deinit) struct table table;

	table_init(&table, selection,
		   (struct table_request){.metric = selection->metric, .edges = true});
	*graph = (struct graph){.all_nodes = table.row_count};
	/* Not the total: in a difference, what grew and what shrank may cancel. */
	for (size_t i = 0; i < table.row_count; i++)
		graph->scale += value_magnitude(table.rows[i].flat);
	graph->node_cutoff = share_of(graph->scale, settings->node_fraction);
	graph->edge_cutoff = share_of(graph->scale, settings->edge_fraction);
	choose_nodes(graph, selection, &table, settings->node_count);
	find_edges(graph, selection);
	drop_small_edges(graph);
	drop_shortcuts(graph);
}

void graph_deinit(struct graph *graph)
{
	free(graph->nodes);
	free(graph->edges);
}
