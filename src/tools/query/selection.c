#include "query/selection.h"

#include "util/xalloc.h"

#include <stdlib.h>

void selection_deinit(struct selection *selection)
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		free(selection->values[metric]);
		free(selection->base_values[metric]);
	}
	for (size_t i = 0; i < selection->histogram_count; i++)
		histogram_deinit(selection->histograms[i]);
	free((void *)selection->histograms);
	free(selection->slowest);
	for (size_t i = 0; i < selection->file_count; i++)
		free(selection->probe_sums[i]);
	free((void *)selection->probe_sums);
	free(selection->functions);
	free(selection->frames);
	free(selection->nodes);
	free(selection->stacks);
	free(selection->kept);
	free(selection->threads);
	free(selection->times);
	free(selection->suppressions);
	*selection = (struct selection){0};
}

bool selection_holds_metric(const struct selection *selection, enum metric metric)
{
	if (metric == METRIC_RETAINED || metric == METRIC_GROWTH ||
	    selection->metric == METRIC_RETAINED)
		return metric == selection->metric;
	return selection->values[metric] != NULL &&
	       (!selection->series->every_function || metric == selection->metric);
}

size_t selection_path(const struct selection *selection, uint32_t node, uint32_t *frames)
{
	size_t count = 0;

	for (; node != ROOT_NODE; node = selection->nodes[node].parent)
		frames[count++] = selection->nodes[node].frame;
	for (size_t i = 0; i < count / 2; i++) {
		const uint32_t inner = frames[i];

		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = inner;
	}
	return count;
}

int64_t *selection_own_sums(const struct selection *selection, const int64_t *values,
			    enum stack_end end)
{
	int64_t *sums = NEW_ARRAY(int64_t, selection->node_count);

	for (size_t i = 0; i < selection->stack_count; i++) {
		int64_t *sum = &sums[selection->stacks[i].end[end]];

		*sum = value_add(*sum, values[i]);
	}
	return sums;
}

int64_t *selection_sums(const struct selection *selection, const int64_t *values,
			enum stack_end end)
{
	int64_t *sums = selection_own_sums(selection, values, end);

	for (size_t i = selection->node_count; i-- > 1;)
		sums[selection->nodes[i].parent] =
			value_add(sums[selection->nodes[i].parent], sums[i]);
	return sums;
}
