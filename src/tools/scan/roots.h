/* Finds and names the roots of a heap graph. */
#pragma once

#include "scan/heap_graph.h"

struct root_edge {
	uint32_t root; /* an index of the graph's `roots` */
	uint32_t edge;
};

/* Fills the graph's `roots`, and returns their edges in order of root. Free the result. */
struct root_edge *roots_find(struct heap_graph *graph, struct process_image *image, size_t *count);
