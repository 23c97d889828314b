#include "scan/dominators.h"

#include <stdlib.h>
#include <string.h>

#include "util/xalloc.h"

/* The forest of the nodes that have been handled, with paths compressed. All by number. */
struct link_forest {
	uint32_t *ancestors;
	uint32_t *least; /* the least semidominator on the path up to the ancestor */
	uint32_t *path;
};

/* Numbers the nodes depth first. `parents` gets the search's tree. Returns each node's number. */
static uint32_t *number_nodes(struct dominator_tree *tree, const struct digraph *graph,
			      uint32_t root)
{
	uint32_t *numbers = NEW_ARRAY(uint32_t, graph->node_count);
	AUTO(memory_release) size_t *next_edges = NEW_ARRAY(size_t, graph->node_count);
	uint32_t at = 0;

	memset(numbers, 0xff, graph->node_count * sizeof(*numbers));
	numbers[root] = 0;
	tree->nodes[0] = root;
	tree->parents[0] = NO_NODE;
	next_edges[0] = graph->firsts[root];
	for (tree->count = 1; at != NO_NODE;) {
		if (next_edges[at] == graph->firsts[tree->nodes[at] + 1]) {
			at = tree->parents[at];
			continue;
		}
		const uint32_t target = graph->targets[next_edges[at]++];

		if (numbers[target] != NO_NODE)
			continue;
		tree->parents[tree->count] = at;
		at = numbers[target] = tree->count++;
		tree->nodes[at] = target;
		next_edges[at] = graph->firsts[target];
	}
	return numbers;
}

/* The graph with its edges turned round, and its nodes numbered. */
static struct digraph predecessors(const struct dominator_tree *tree, const struct digraph *graph,
				   const uint32_t *numbers)
{
	struct digraph turned = {NEW_ARRAY(size_t, tree->count + 1),
				 NEW_ARRAY(uint32_t, graph->firsts[graph->node_count]),
				 tree->count};

	for (uint32_t node = 0; node < graph->node_count; node++)
		for (size_t i = graph->firsts[node];
		     numbers[node] != NO_NODE && i < graph->firsts[node + 1]; i++)
			turned.firsts[numbers[graph->targets[i]]]++;
	for (uint32_t i = 1; i <= tree->count; i++)
		turned.firsts[i] += turned.firsts[i - 1];
	for (uint32_t node = 0; node < graph->node_count; node++)
		for (size_t i = graph->firsts[node];
		     numbers[node] != NO_NODE && i < graph->firsts[node + 1]; i++)
			turned.targets[--turned.firsts[numbers[graph->targets[i]]]] = numbers[node];
	return turned;
}

/* The least semidominator from `from` up, among the nodes above `limit`. */
static uint32_t least_above(const struct link_forest *forest, uint32_t from, uint32_t limit)
{
	uint32_t node = from;
	size_t depth = 0;

	for (; forest->ancestors[node] > limit; node = forest->ancestors[node])
		forest->path[depth++] = node;
	while (depth > 0) {
		const uint32_t below = forest->path[--depth];

		forest->least[below] = MIN_OF(forest->least[below], forest->least[node]);
		forest->ancestors[below] = forest->ancestors[node];
		node = below;
	}
	return forest->least[node];
}

static uint32_t *semidominators(const struct dominator_tree *tree, const struct digraph *turned)
{
	uint32_t *semis = NEW_ARRAY(uint32_t, tree->count);
	const struct link_forest forest = {NEW_ARRAY(uint32_t, tree->count),
					   NEW_ARRAY(uint32_t, tree->count),
					   NEW_ARRAY(uint32_t, tree->count)};

	for (uint32_t node = tree->count; node-- > 1;) {
		uint32_t semi = tree->parents[node];

		for (size_t i = turned->firsts[node]; i < turned->firsts[node + 1]; i++) {
			const uint32_t from = turned->targets[i];
			const uint32_t found =
				from <= node ? from : least_above(&forest, from, node);

			semi = MIN_OF(semi, found);
		}
		semis[node] = forest.least[node] = semi;
		forest.ancestors[node] = tree->parents[node];
	}
	free(forest.ancestors);
	free(forest.least);
	free(forest.path);
	return semis;
}

/*
 * The immediate dominator is the nearest ancestor of the parent that is not past the semidominator.
 * Climbing one step at a time is quadratic on a list whose items an array also points to, so each
 * node keeps a longer jump as well (Myers' skew-binary scheme).
 */
static void climb(struct dominator_tree *tree, const uint32_t *semis)
{
	AUTO(memory_release) uint32_t *jumps = NEW_ARRAY(uint32_t, tree->count);
	AUTO(memory_release) uint32_t *depths = NEW_ARRAY(uint32_t, tree->count);

	for (uint32_t node = 1; node < tree->count; node++) {
		uint32_t up = tree->parents[node];

		while (up > semis[node])
			up = jumps[up] > semis[node] ? jumps[up] : tree->parents[up];
		const uint32_t far = jumps[up];

		tree->parents[node] = up;
		depths[node] = depths[up] + 1;
		jumps[node] = depths[up] - depths[far] == depths[far] - depths[jumps[far]]
				      ? jumps[far]
				      : up;
	}
}

void dominator_tree_init(struct dominator_tree *tree, const struct digraph *graph, uint32_t root)
{
	*tree = (struct dominator_tree){NEW_ARRAY(uint32_t, graph->node_count),
					NEW_ARRAY(uint32_t, graph->node_count), 0};
	uint32_t *numbers = number_nodes(tree, graph, root);
	const struct digraph turned = predecessors(tree, graph, numbers);

	free(numbers);
	AUTO(memory_release) uint32_t *semis = semidominators(tree, &turned);

	free(turned.firsts);
	free(turned.targets);
	climb(tree, semis);
}

void dominator_tree_deinit(struct dominator_tree *tree)
{
	free(tree->nodes);
	free(tree->parents);
	*tree = (struct dominator_tree){0};
}
