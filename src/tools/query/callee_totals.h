/* The other side of a series of calls: how often, and for how long, each function was called. */
#pragma once

#include "query/selection.h"

struct called {
	int64_t count;
	struct call_times times;
};

/* By frame, for the stacks of one group, or all with ROOT_NODE. Free the result. */
struct called *called_by_frame(const struct selection *selection, uint32_t group);
