#include "query/callee_totals.h"

#include "util/xalloc.h"

static bool is_under(const struct selection *selection, uint32_t node, uint32_t group)
{
	while (group != ROOT_NODE && node > group)
		node = selection->nodes[node].parent;
	return group == ROOT_NODE || node == group;
}

struct callee_totals *callee_totals_by_frame(const struct selection *selection, uint32_t group)
{
	struct callee_totals *frames = NEW_ARRAY(struct callee_totals, selection->frame_count);

	for (size_t i = 0; i < selection->stack_count; i++) {
		const uint32_t leaf = selection->stacks[i].end[END_AT_PROBE];
		struct callee_totals *called = &frames[selection->nodes[leaf].frame];

		if (!stack_shows_probe(selection, &selection->stacks[i]) ||
		    !is_under(selection, leaf, group))
			continue;
		called->count = value_add(called->count, selection->values[METRIC_COUNT][i]);
		if (selection->times != NULL)
			call_times_add(&called->times, &selection->times[i]);
	}
	return frames;
}
