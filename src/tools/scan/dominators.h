/* Dominators of a directed graph, by the semi-NCA algorithm of Georgiadis. Uses no recursion. */
#pragma once

#include "base/compiler.h"

#define NO_NODE UINT32_MAX

/* The successors of node n are targets[firsts[n]] up to targets[firsts[n + 1]]. */
struct digraph {
	size_t *firsts;
	uint32_t *targets;
	uint32_t node_count;
};

/* The nodes that the root reaches, numbered so that each comes after its dominators. */
struct dominator_tree {
	uint32_t *nodes;   /* by number; the root has 0 */
	uint32_t *parents; /* by number: that of the immediate dominator */
	uint32_t count;
};

void dominator_tree_init(struct dominator_tree *tree, const struct digraph *graph, uint32_t root);
void dominator_tree_deinit(struct dominator_tree *tree);
