/* The call graph, pruned to what a picture can show, by the rules that pprof follows. */
#pragma once

#include "query/table.h"
#include "report/view.h"

struct graph_edge {
	uint32_t caller, callee; /* indices of the graph's nodes; never equal */
	int64_t value;
	bool skips; /* on some stack, frames that were left out lie between its ends */
	bool removed;
};

struct graph {
	struct row *nodes;        /* in order of importance */
	struct graph_edge *edges; /* heaviest first; some are `removed` */
	size_t node_count, edge_count;
	size_t all_nodes;                /* before pruning */
	size_t small_nodes, small_edges; /* left out for being under their cutoff */
	uint64_t scale;                  /* what the fractions are shares of */
	uint64_t node_cutoff, edge_cutoff;
};

void graph_init(struct graph *graph, const struct selection *selection,
		const struct view_settings *settings);
void graph_deinit(struct graph *graph);
