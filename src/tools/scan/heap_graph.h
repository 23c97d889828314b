/*
 * Who points to whom. The nodes are the blocks, by their numbers, and after them the roots: global
 * variables, stacks and whatever else the program can reach without a pointer from the heap.
 * Every aligned word counts as a pointer if it could be one.
 */
#pragma once

#include "scan/dominators.h"
#include "scan/process_image.h"

enum edge_kind {
	EDGE_START,    /* to a block's start, or to where a known idiom points */
	EDGE_DOUBTFUL, /* into a block's interior, or with tag bits */
	/* These two are no pointers. */
	EDGE_TO_SLAB,     /* from a pool's block to the block that it lies in */
	EDGE_PAST_HEADER, /* the other way, where the outer one adds only a header */
};

/* An edge is its target's number, times this, plus its kind. */
#define EDGE_KINDS 4U

/* Where a block has several holders, those of an earlier rank are the ones worth naming. */
enum root_rank {
	ROOT_GLOBAL,
	ROOT_STACK,
	ROOT_OTHER,
	ROOT_RANKS,
};

struct graph_root {
	char *name;
	enum root_rank rank;
};

struct heap_graph {
	struct digraph edges;
	size_t edge_count;
	uint32_t block_count;
	struct graph_root *roots;
	size_t root_count;
};
