/* Passes one file's entries through the filters, into a selection. */
#pragma once

#include "query/call_tree.h"
#include "query/frame_filter.h"

/* Adds to the tree, the totals and `sums`, which has room for each of the file's probes. */
void gather_input(struct builder *builder, struct sieve *sieve, const struct input *input,
		  struct probe_sums *sums);
