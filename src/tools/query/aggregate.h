/* Sums one profile's entries, those that pass the filters, into a selection. */
#pragma once

#include "query/call_tree.h"
#include "query/frame_filter.h"

/* Adds to the tree, the totals and `sums`, which has room for each of the file's probes. */
void aggregate_input(struct call_tree *tree, struct frame_filter *frame_filter,
		     const struct input *input, struct probe_sums *sums);
