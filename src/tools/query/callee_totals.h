/* How often, and for how long, each function was called. Other tables charge the caller. */
#pragma once

#include "query/selection.h"

struct callee_totals {
	int64_t count;
	struct call_times times;
};

/* By frame, for the stacks of one group, or all with ROOT_NODE. Free the result. */
struct callee_totals *callee_totals_by_frame(const struct selection *selection, uint32_t group);
