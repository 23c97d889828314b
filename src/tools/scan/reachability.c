#include "scan/reachability.h"

#include <stdlib.h>
#include <string.h>

#include "util/xalloc.h"

struct breadth_search {
	struct reachability *reach;
	const struct digraph *edges;
	uint32_t *queue; /* every node that has been reached, in that order */
	size_t count;
};

static void spread(struct breadth_search *search, size_t from, uint8_t pass)
{
	const struct digraph *edges = search->edges;
	struct reachability *reach = search->reach;

	for (; from < search->count; from++) {
		const uint32_t node = search->queue[from];

		for (size_t i = edges->firsts[node]; i < edges->firsts[node + 1]; i++) {
			const uint32_t target = edges->targets[i] / EDGE_KINDS;

			if (reach->passes[target] != NOT_SEEN ||
			    !pass_follows(pass, edges->targets[i] % EDGE_KINDS))
				continue;
			reach->passes[target] = pass;
			reach->origins[target] = reach->origins[node];
			search->queue[search->count++] = target;
		}
	}
}

/* All that a lost block leads to is lost indirectly, earlier leaders too. A cycle keeps one. */
static void lose(struct breadth_search *search, uint32_t leader)
{
	const struct digraph *edges = search->edges;
	uint8_t *passes = search->reach->passes;
	size_t depth = 1;

	passes[leader] = LOST_DEFINITELY;
	search->queue[0] = leader;
	while (depth > 0) {
		const uint32_t node = search->queue[--depth];

		for (size_t i = edges->firsts[node]; i < edges->firsts[node + 1]; i++) {
			const uint32_t target = edges->targets[i] / EDGE_KINDS;

			if (target == leader || passes[target] < LOST_DEFINITELY ||
			    edges->targets[i] % EDGE_KINDS >= EDGE_TO_SLAB)
				continue;
			if (passes[target] == NOT_SEEN)
				search->queue[depth++] = target;
			passes[target] = LOST_INDIRECTLY;
		}
	}
}

void reachability_init(struct reachability *reach, const struct heap_graph *graph)
{
	const uint32_t node_count = graph->edges.node_count;
	AUTO(memory_release) uint32_t *queue = NEW_ARRAY(uint32_t, node_count);
	struct breadth_search search = {reach, &graph->edges, queue, 0};

	*reach = (struct reachability){NEW_ARRAY(uint8_t, node_count),
				       NEW_ARRAY(uint32_t, node_count)};
	memset(reach->passes, NOT_SEEN, node_count);
	for (enum root_rank rank = 0; rank < ROOT_RANKS; rank++) {
		const size_t first = search.count;

		for (uint32_t root = 0; root < graph->root_count; root++) {
			if (graph->roots[root].rank != rank)
				continue;
			queue[search.count++] = graph->block_count + root;
			reach->passes[graph->block_count + root] = (uint8_t)rank;
			reach->origins[graph->block_count + root] = root;
		}
		spread(&search, first, (uint8_t)rank);
	}
	spread(&search, 0, REACHED_AS_SLAB);
	spread(&search, 0, REACHED_DOUBTFULLY);
	for (uint32_t block = 0; block < graph->block_count; block++)
		if (reach->passes[block] == NOT_SEEN)
			lose(&search, block);
}

void reachability_deinit(struct reachability *reach)
{
	free(reach->passes);
	free(reach->origins);
	*reach = (struct reachability){0};
}

enum leak_class leak_class_of(enum reached_by pass)
{
	if (pass < REACHED_DOUBTFULLY)
		return LEAK_REACHABLE;
	if (pass == REACHED_DOUBTFULLY)
		return LEAK_POSSIBLE;
	return pass == LOST_DEFINITELY ? LEAK_DEFINITE : LEAK_INDIRECT;
}
