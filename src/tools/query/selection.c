#include "query/selection.h"

#include "query/aggregate.h"
#include "query/suppressions.h"
#include "util/progress.h"
#include "util/xalloc.h"

#include <stdlib.h>

static void subtract_base(struct selection *selection)
{
	const struct input *base = &selection->inputs->files[selection->inputs->count - 1];
	const struct series *series = &base->profile.series[input_series(base, selection->series)];

	selection->estimated |= series->estimated;
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		int64_t *values = selection->values[metric];

		selection->whole[metric] = series->totals[metric];
		selection->totals[metric] =
			value_subtract(selection->totals[metric], selection->base_totals[metric]);
		for (size_t i = 0; values != NULL && i < selection->stack_count; i++)
			values[i] = value_subtract(values[i], selection->base_values[metric][i]);
	}
}

static void build(struct selection *selection, struct sieve *sieve)
{
	const struct inputs *inputs = selection->inputs;
	struct builder builder = {.selection = selection};

	progress_stage("merging stacks");
	selection->file_count = inputs->count;
	selection->probe_sums = NEW_ARRAY(struct probe_sums *, inputs->count);
	builder_start(&builder);
	for (size_t i = 0; i < inputs->count; i++) {
		selection->probe_sums[i] =
			NEW_ARRAY(struct probe_sums, inputs->files[i].profile.probe_count);
		gather_input(&builder, sieve, &inputs->files[i], selection->probe_sums[i]);
	}
	builder_finish(&builder);
}

bool selection_init(struct selection *selection, const struct inputs *inputs,
		    const struct filter *filter, struct error *err)
{
	AUTO(sieve_deinit) struct sieve sieve = {0};

	*selection = (struct selection){.inputs = inputs, .filter = *filter};
	if (!filter_choose(filter, inputs, &selection->series, &selection->metric, err) ||
	    (filter->suppressions != NULL &&
	     !suppressions_read(filter->suppressions, namer_texts(inputs->namer),
				&selection->suppressions, &selection->suppression_count, err)) ||
	    !sieve_init(&sieve, selection, err)) {
		selection_deinit(selection);
		return false;
	}
	build(selection, &sieve);
	if (!inputs->has_stacks && selection->stack_count == 0 && filter->focus != NULL &&
	    selection->doubtful[METRIC_COUNT] != 0) {
		selection_deinit(selection);
		return fail(err,
			    "--focus=%s matches no probed function, and callers are unknown: "
			    "record without --no-stacks",
			    filter->focus);
	}
	selection->estimated = selection->series->estimated;
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		selection->whole[metric] = selection->series->totals[metric];
	if (inputs->has_base)
		subtract_base(selection);
	selection->totals_estimated = selection->estimated && sieve.active;
	selection->narrowed = sieve.active || filter->probe != NULL || filter->thread != NULL ||
			      filter->process != NULL;
	return true;
}

void selection_deinit(struct selection *selection)
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		free(selection->values[metric]);
		free(selection->base_values[metric]);
	}
	for (size_t i = 0; i < selection->file_count; i++)
		free(selection->probe_sums[i]);
	free((void *)selection->probe_sums);
	free(selection->functions);
	free(selection->frames);
	free(selection->nodes);
	free(selection->stacks);
	free(selection->times);
	free(selection->suppressions);
	*selection = (struct selection){0};
}

bool selection_holds_metric(const struct selection *selection, enum metric metric)
{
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
