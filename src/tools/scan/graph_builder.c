#include "scan/graph_builder.h"

#include <stdlib.h>

#include "scan/pointer_search.h"
#include "scan/roots.h"
#include "util/xalloc.h"

/* An allocator that takes each block from malloc adds a header of at most this size. */
#define LARGEST_HEADER 128

struct block_search {
	struct pointer_search search;
	struct heap_graph *graph;
	uint32_t source;
};

static void add_edge(struct pointer_search *search, uint64_t address, uint32_t block,
		     enum edge_kind kind)
{
	const struct block_search *from = CONTAINER_OF(search, struct block_search, search);
	struct heap_graph *graph = from->graph;
	const uint32_t edge = block * EDGE_KINDS + kind;

	(void)address;
	if (block != from->source && (graph->edge_count == graph->edges.firsts[from->source] ||
				      graph->edges.targets[graph->edge_count - 1] != edge))
		APPEND(graph->edges.targets, graph->edge_count) = edge;
}

/* A program that asks malloc_usable_size may keep pointers beyond the size that it asked for. */
static void search_slack(struct block_search *from)
{
	const struct block_index *index = &from->search.image->index;
	const struct live_block *block = &index->blocks[from->source];
	const uint64_t start =
		ROUND_DOWN(block->address + block->size, from->search.image->word_bytes);
	uint64_t end = start + block->size / 4 + 32;
	size_t next = from->source + 1;

	while (next < index->count && index->blocks[next].outer != NO_BLOCK)
		next++;
	if (next < index->count)
		end = MIN_OF(end, index->blocks[next].address);
	from->search.is_doubtful = from->search.is_mallocs_own = true;
	pointers_between_blocks(&from->search, start, end, index->count);
	from->search.is_doubtful = from->search.is_mallocs_own = false;
}

static void search_block(struct block_search *from, bool uses_slack)
{
	const struct block_index *index = &from->search.image->index;
	const uint32_t number = from->source;
	const struct live_block *block = &index->blocks[number];
	const struct live_block *inner =
		number + 1 < index->count && block[1].outer == number ? &block[1] : NULL;

	from->search.is_outside_pools = !block->is_pooled;
	pointers_between_blocks(&from->search, block->address, block->address + block->size,
				number + 1);
	if (uses_slack && !block->is_pooled && block->outer == NO_BLOCK)
		search_slack(from);
	if (block->outer != NO_BLOCK)
		add_edge(&from->search, 0, block->outer, EDGE_TO_SLAB);
	/* Such an allocator may link its blocks by their headers. */
	if (inner != NULL && block->size - inner->size <= LARGEST_HEADER)
		add_edge(&from->search, 0, number + 1, EDGE_PAST_HEADER);
}

void heap_graph_init(struct heap_graph *graph, struct process_image *image)
{
	struct block_search from = {.search = {.image = image, .found = add_edge}, .graph = graph};
	const bool uses_slack =
		image->index.count > 0 && mapped_modules_ask_usable_size(&image->modules);
	struct digraph *edges = &graph->edges;
	size_t count = 0;

	*graph = (struct heap_graph){.block_count = (uint32_t)image->index.count};
	AUTO(memory_release) struct root_edge *from_roots = roots_find(graph, image, &count);

	/* With room for the node that the holders put above all roots. */
	edges->node_count = graph->block_count + (uint32_t)graph->root_count;
	edges->firsts = NEW_ARRAY(size_t, edges->node_count + 2);
	for (; from.source < graph->block_count; from.source++) {
		search_block(&from, uses_slack);
		edges->firsts[from.source + 1] = graph->edge_count;
	}
	for (size_t root = 0, i = 0; root < graph->root_count; root++) {
		for (; i < count && from_roots[i].root == root; i++)
			APPEND(edges->targets, graph->edge_count) = from_roots[i].edge;
		edges->firsts[graph->block_count + root + 1] = graph->edge_count;
	}
}

void heap_graph_deinit(struct heap_graph *graph)
{
	for (size_t i = 0; i < graph->root_count; i++)
		free(graph->roots[i].name);
	free(graph->roots);
	free(graph->edges.firsts);
	free(graph->edges.targets);
	*graph = (struct heap_graph){0};
}
