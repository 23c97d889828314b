/* Collects a selection's slowest calls, in bounded memory. */
#pragma once

#include "query/selection.h"

/* Whether a call this slow may be kept, which is much quicker to tell than to offer it. */
static inline bool slow_calls_want(const struct selection *selection, int64_t ns)
{
	return ns > selection->slowest_floor_ns;
}

void slow_calls_offer(struct selection *selection, struct slow_call call);

/* Sorts them, and keeps the MAX_SLOW_CALLS slowest. */
void slow_calls_finish(struct selection *selection);
