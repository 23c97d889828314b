#include "query/select.h"

#include "query/aggregate.h"
#include "query/history.h"
#include "query/holder_paths.h"
#include "query/slow_calls.h"
#include "query/suppressions.h"
#include "util/progress.h"
#include "util/xalloc.h"

/* What the functions that grew gained, or what the others lost if that is more. */
static int64_t size_of_change(const struct selection *selection, const int64_t *values)
{
	AUTO(memory_release) int64_t *changes = NEW_ARRAY(int64_t, selection->function_count);
	int64_t sums[2] = {0};

	for (size_t i = 0; values != NULL && i < selection->stack_count; i++) {
		const struct node *charged =
			&selection->nodes[selection->stacks[i].end[END_AT_FLAT]];
		int64_t *change = &changes[selection->frames[charged->frame].function];

		*change = value_add(*change, values[i]);
	}
	for (size_t i = 0; i < selection->function_count; i++)
		sums[changes[i] < 0] =
			value_add(sums[changes[i] < 0], (int64_t)value_magnitude(changes[i]));
	return MAX_OF(sums[0], sums[1]);
}

static void subtract_base(struct selection *selection)
{
	const struct input *base = &selection->inputs->files[selection->inputs->count - 1];
	const struct series *series = &base->profile.series[input_series(base, selection->series)];

	selection->estimated |= series->estimated;
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		int64_t *values = selection->values[metric];

		selection->totals[metric] =
			value_subtract(selection->totals[metric], selection->base_totals[metric]);
		for (size_t i = 0; values != NULL && i < selection->stack_count; i++)
			values[i] = value_subtract(values[i], selection->base_values[metric][i]);
		selection->whole[metric] = size_of_change(selection, values);
	}
}

static void build_stacks(struct selection *selection, struct frame_filter *frame_filter)
{
	const struct inputs *inputs = selection->inputs;
	struct call_tree tree = {.selection = selection};

	progress_stage("merging stacks");
	selection->file_count = inputs->count;
	selection->probe_sums = NEW_ARRAY(struct probe_sums *, inputs->count);
	call_tree_start(&tree);
	for (size_t i = 0; i < inputs->count; i++) {
		selection->probe_sums[i] =
			NEW_ARRAY(struct probe_sums, inputs->files[i].profile.probe_count);
		aggregate_input(&tree, frame_filter, &inputs->files[i], selection->probe_sums[i]);
	}
	call_tree_finish(&tree);
	slow_calls_finish(selection);
}

/* Filters on frames apply to the paths of holders; the others, to the blocks that are held. */
static void build_holders(struct selection *selection, struct frame_filter *frame_filter)
{
	AUTO(frame_filter_deinit) struct frame_filter suppressions = {0};
	const struct filter asked = selection->filter;
	struct filter *filter = &selection->filter;
	struct error impossible;

	filter->focus = filter->ignore = filter->hide = filter->show = NULL;
	(void)frame_filter_init(&suppressions, selection, &impossible);
	build_stacks(selection, &suppressions);
	*filter = asked;
	holder_paths_replace(selection, frame_filter);
}

static void build(struct selection *selection, struct frame_filter *frame_filter)
{
	(selection->metric == METRIC_RETAINED ? build_holders : build_stacks)(selection,
									      frame_filter);
	if (selection->metric == METRIC_GROWTH)
		growth_fill(selection);
}

static bool check_possible(const struct selection *selection, struct error *err)
{
	const struct inputs *inputs = selection->inputs;

	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++) {
		const uint32_t index = input_series(input, selection->series);
		const char *why =
			index != NO_INDEX ? input->profile.series[index].impossible : NULL;

		if (why != NULL)
			return fail(err,
				    "cannot show %s of %s: its figures are impossible, since %s",
				    selection->series->name, input->profile.path, why);
	}
	return true;
}

bool selection_init(struct selection *selection, const struct inputs *inputs,
		    const struct filter *filter, struct error *err)
{
	AUTO(frame_filter_deinit) struct frame_filter frame_filter = {0};

	*selection = (struct selection){.inputs = inputs, .filter = *filter};
	if (!filter_choose(filter, inputs, &selection->series, &selection->metric, err) ||
	    !check_possible(selection, err) ||
	    (filter->suppressions != NULL &&
	     !suppressions_read(filter->suppressions, symbolizer_strings(inputs->symbolizer),
				&selection->suppressions, &selection->suppression_count, err)) ||
	    !frame_filter_init(&frame_filter, selection, err)) {
		selection_deinit(selection);
		return false;
	}
	build(selection, &frame_filter);
	if (!inputs->has_stacks && selection->stack_count == 0 && filter->focus != NULL &&
	    selection->uncertain[METRIC_COUNT] != 0) {
		selection_deinit(selection);
		return fail(err,
			    "--focus=%s matches no probed function, and callers are unknown: "
			    "record without --no-stacks",
			    filter->focus);
	}
	selection->estimated = selection->series->estimated;
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		selection->whole[metric] = selection->series->totals[metric];
	selection->whole[METRIC_GROWTH] = selection->totals[METRIC_GROWTH];
	if (inputs->has_base)
		subtract_base(selection);
	selection->totals_estimated =
		selection->estimated && (frame_filter.active || filter->key != NULL);
	selection->narrowed = frame_filter.active || filter->probe != NULL || filter->key != NULL ||
			      filter->thread != NULL || filter->process != NULL;
	return true;
}
