/*
 * Under METRIC_RETAINED a selection's stacks are no call stacks, but paths of holders: a root such
 * as a global variable, then the function that allocated each block on the way. So flat is what a
 * holder takes itself, and cum what it retains. METRIC_LIVE_COUNT has the blocks.
 */
#pragma once

#include "query/frame_filter.h"

/* Replaces the stacks of a selection that has `kept`. `frame_filter` applies to the paths. */
void holder_paths_replace(struct selection *selection, struct frame_filter *frame_filter);
