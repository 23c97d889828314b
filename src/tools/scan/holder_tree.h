/*
 * What keeps memory alive: the dominator tree of a heap graph, folded by allocation stack. A block
 * whose stack is already on the path above it joins that node, so a list or a tree is one node.
 */
#pragma once

#include "scan/reachability.h"

struct folded_holder {
	uint32_t parent;      /* a lower index, or PROFILE_NO_HOLDER */
	profile_ref counters; /* of its first block; 0 for a root */
	char *name;           /* of a root */
};

struct holder_tree {
	struct folded_holder *holders;
	struct profile_held *held;
	size_t holder_count, held_count;
};

/* Uses the graph's edges up. `fd` is the profile's, for the stacks. */
void holder_tree_init(struct holder_tree *tree, struct heap_graph *graph,
		      const struct reachability *reach, const struct block_index *index, int fd);
void holder_tree_deinit(struct holder_tree *tree);
