/* Searches a process's blocks and roots for pointers. */
#pragma once

#include "scan/heap_graph.h"

void heap_graph_init(struct heap_graph *graph, struct process_image *image);
void heap_graph_deinit(struct heap_graph *graph);
