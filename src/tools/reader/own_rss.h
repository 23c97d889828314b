/* Takes trapprof's own pages out of the RSS in the heaps' timelines. */
#pragma once

#include "reader/memory_records.h"

/*
 * The launcher measures them now and then, and a snapshot does. In between they are taken to follow
 * the number of allocations. A process that was never measured keeps its whole RSS.
 */
void own_rss_subtract(struct profile *profile);
