/* Sorts the blocks of a heap graph into memcheck's four classes. */
#pragma once

#include "scan/heap_graph.h"

/* The pass of the search that reached a node. The first ones are an enum root_rank. */
enum reached_by {
	REACHED_AS_SLAB = ROOT_RANKS, /* only through a pool's block that lies in it */
	REACHED_DOUBTFULLY,
	LOST_DEFINITELY,
	LOST_INDIRECTLY,
	NOT_SEEN,
};

struct reachability {
	uint8_t *passes;   /* by node: an enum reached_by */
	uint32_t *origins; /* by node: the root that is nearest in that pass */
};

void reachability_init(struct reachability *reach, const struct heap_graph *graph);
void reachability_deinit(struct reachability *reach);

/* Whether that pass follows such edges. */
static inline bool pass_follows(unsigned pass, enum edge_kind kind)
{
	return kind == EDGE_START ||
	       pass >= (kind == EDGE_TO_SLAB ? REACHED_AS_SLAB : REACHED_DOUBTFULLY);
}

enum leak_class leak_class_of(enum reached_by pass);
