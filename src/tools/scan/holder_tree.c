#include "scan/holder_tree.h"

#include <stdlib.h>

#include "scan/chunk_walk.h"
#include "util/xalloc.h"

/* Enough to see past a container's wrappers; more would keep a recursion's levels apart. */
#define FRAMES_COMPARED 12
#define MAX_DEPTH 24
#define MAX_HOLDERS 4096

enum fold_kind {
	FOLD_ROOT,   /* `key` is the graph's root */
	FOLD_SHARED, /* the one node above all blocks with several holders */
	FOLD_VIA,    /* beneath it: `key` is the nearest root */
	FOLD_STACK,  /* `key` numbers the stack */
};

struct fold_node {
	uint32_t parent;
	uint32_t key;
	profile_ref counters;
	uint8_t kind, depth;
	uint64_t retained;
};

struct folding {
	int fd;
	struct fold_node *nodes;
	size_t count;
	struct map by_parent; /* (parent, kind and key) */
	struct map stack_by_counters, stack_by_hash;
};

/*
 * Keeps the edges by which a node's own pass could have reached it. So a stale copy of a pointer on
 * a stack does not take a table from the global that owns it. Adds a node above all roots.
 */
static uint32_t keep_holding_edges(struct heap_graph *graph, const struct reachability *reach)
{
	struct digraph *edges = &graph->edges;
	const uint32_t top = edges->node_count;
	size_t kept = 0;

	for (uint32_t node = 0; node < top; node++) {
		const size_t first = edges->firsts[node];

		edges->firsts[node] = kept;
		for (size_t i = first; i < edges->firsts[node + 1]; i++) {
			const uint32_t target = edges->targets[i] / EDGE_KINDS;
			const uint8_t pass = reach->passes[target];

			if (reach->passes[node] <= pass && pass < LOST_DEFINITELY &&
			    pass_follows(pass, edges->targets[i] % EDGE_KINDS))
				edges->targets[kept++] = target;
		}
	}
	edges->firsts[top] = kept;
	edges->targets =
		memory_resize(edges->targets, kept + graph->root_count + 1, sizeof(uint32_t));
	for (uint32_t root = graph->block_count; root < top; root++)
		edges->targets[kept++] = root;
	edges->firsts[++edges->node_count] = kept;
	return top;
}

static uint32_t stack_number(struct folding *folding, profile_ref counters)
{
	const uint32_t known = map_get(&folding->stack_by_counters, counters, 0);
	struct profile_calls calls = {0};

	if (known != MAP_ABSENT)
		return known;
	(void)item_read(folding->fd, counters, &calls, sizeof(calls));
	return map_intern(&folding->stack_by_counters, counters, 0,
			  map_intern(&folding->stack_by_hash,
				     item_stack_hash(folding->fd, calls.node, FRAMES_COMPARED),
				     calls.probe, (uint32_t)folding->stack_by_hash.count));
}

static uint32_t child_of(struct folding *folding, struct fold_node node)
{
	const uint32_t fresh = (uint32_t)folding->count;
	const uint32_t found = map_intern(&folding->by_parent, node.parent,
					  (uint64_t)node.kind << 32 | node.key, fresh);

	if (found == fresh) {
		node.depth = node.parent != NO_NODE
				     ? (uint8_t)(folding->nodes[node.parent].depth + 1)
				     : 0;
		APPEND(folding->nodes, folding->count) = node;
	}
	return found;
}

static uint32_t fold_block(struct folding *folding, uint32_t parent, profile_ref counters)
{
	const uint32_t stack = stack_number(folding, counters);

	for (uint32_t at = parent; folding->nodes[at].kind == FOLD_STACK;
	     at = folding->nodes[at].parent)
		if (folding->nodes[at].key == stack)
			return at;
	if (folding->nodes[parent].depth == MAX_DEPTH)
		return parent;
	return child_of(folding, (struct fold_node){parent, stack, counters, FOLD_STACK, 0, 0});
}

static uint32_t named_node(struct folding *folding, uint32_t parent, enum fold_kind kind,
			   uint32_t key)
{
	return child_of(folding,
			(struct fold_node){.parent = parent, .key = key, .kind = (uint8_t)kind});
}

/* Returns the folded node of each node of the dominator tree. */
static uint32_t *fold(struct folding *folding, const struct dominator_tree *dominators,
		      const struct reachability *reach, const struct block_index *index)
{
	uint32_t *folded = NEW_ARRAY(uint32_t, dominators->count);
	const uint32_t shared = named_node(folding, NO_NODE, FOLD_SHARED, 0);

	for (uint32_t i = 1; i < dominators->count; i++) {
		const uint32_t node = dominators->nodes[i];

		if (node >= index->count) {
			folded[i] = named_node(folding, NO_NODE, FOLD_ROOT, reach->origins[node]);
			continue;
		}
		const uint32_t parent =
			dominators->parents[i] != 0
				? folded[dominators->parents[i]]
				: named_node(folding, shared, FOLD_VIA, reach->origins[node]);

		folded[i] = fold_block(folding, parent, index->blocks[node].counters);
		folding->nodes[folded[i]].retained += MAX_OF(index->blocks[node].size, 1);
	}
	for (size_t i = folding->count; i-- > 0;)
		if (folding->nodes[i].parent != NO_NODE)
			folding->nodes[folding->nodes[i].parent].retained +=
				folding->nodes[i].retained;
	return folded;
}

static int compare_sizes(const void *left, const void *right)
{
	return ORDER_OF(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The nodes that retain no more than this are left out. */
static uint64_t find_cutoff(const struct folding *folding)
{
	if (folding->count <= MAX_HOLDERS)
		return 0;
	AUTO(memory_release) uint64_t *sizes = NEW_ARRAY(uint64_t, folding->count);

	for (size_t i = 0; i < folding->count; i++)
		sizes[i] = folding->nodes[i].retained;
	memory_sort(sizes, folding->count, sizeof(*sizes), compare_sizes);
	return sizes[MAX_HOLDERS];
}

static char *name_of(const struct fold_node *node, const struct heap_graph *graph)
{
	switch (node->kind) {
	case FOLD_ROOT:
		return memory_format("%s", graph->roots[node->key].name);
	case FOLD_SHARED:
		return memory_format("[shared]");
	case FOLD_VIA:
		return memory_format("%s, and others", graph->roots[node->key].name);
	default:
		return NULL;
	}
}

/* Returns the holder of each folded node: its own, or that of the nearest ancestor that is kept. */
static uint32_t *prune(struct holder_tree *tree, const struct folding *folding,
		       const struct heap_graph *graph)
{
	uint32_t *holders = NEW_ARRAY(uint32_t, folding->count);
	const uint64_t cutoff = find_cutoff(folding);

	APPEND(tree->holders, tree->holder_count) =
		(struct folded_holder){PROFILE_NO_HOLDER, 0, memory_format("[other holders]")};
	for (size_t i = 0; i < folding->count; i++) {
		const struct fold_node *node = &folding->nodes[i];
		const bool is_top = node->parent == NO_NODE;

		holders[i] = is_top ? 0 : holders[node->parent];
		if (node->retained <= cutoff)
			continue;
		APPEND(tree->holders, tree->holder_count) =
			(struct folded_holder){is_top ? PROFILE_NO_HOLDER : holders[i],
					       node->counters, name_of(node, graph)};
		holders[i] = (uint32_t)tree->holder_count - 1;
	}
	return holders;
}

void holder_tree_init(struct holder_tree *tree, struct heap_graph *graph,
		      const struct reachability *reach, const struct block_index *index, int fd)
{
	AUTO(dominator_tree_deinit) struct dominator_tree dominators;
	AUTO(map_deinit) struct map held_by_key = {0};
	struct folding folding = {.fd = fd};

	*tree = (struct holder_tree){0};
	dominator_tree_init(&dominators, &graph->edges, keep_holding_edges(graph, reach));

	AUTO(memory_release) uint32_t *folded = fold(&folding, &dominators, reach, index);
	AUTO(memory_release) uint32_t *holders = prune(tree, &folding, graph);

	for (uint32_t i = 1; i < dominators.count; i++) {
		if (dominators.nodes[i] >= index->count)
			continue;
		const struct live_block *block = &index->blocks[dominators.nodes[i]];
		const uint32_t fresh = (uint32_t)tree->held_count;
		const uint32_t row =
			map_intern(&held_by_key, holders[folded[i]], block->counters, fresh);

		if (row >= fresh)
			APPEND(tree->held, tree->held_count) =
				(struct profile_held){holders[folded[i]], block->counters, 0, 0};
		tree->held[row].bytes += block->size;
		tree->held[row].blocks++;
	}
	free(folding.nodes);
	map_deinit(&folding.by_parent);
	map_deinit(&folding.stack_by_counters);
	map_deinit(&folding.stack_by_hash);
}

void holder_tree_deinit(struct holder_tree *tree)
{
	for (size_t i = 0; i < tree->holder_count; i++)
		free(tree->holders[i].name);
	free(tree->holders);
	free(tree->held);
	*tree = (struct holder_tree){0};
}
