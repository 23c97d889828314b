#include "query/history.h"

#include <stdlib.h>
#include <string.h>

#include "reader/memory_records.h"
#include "util/xalloc.h"

/* The stack of a row: NO_INDEX if it is filtered out, `stack_count` for the rest of the series. */
static uint32_t stack_of(const struct selection *selection, const struct input *input,
			 const struct map *stacks, const struct profile_live *row)
{
	struct counters_origin origin;

	if (!(row->flags & PROFILE_LIVE_REST))
		return map_get(stacks, row->counters, 0);
	return profile_counters_origin(&input->profile, row->counters, &origin) &&
			       input->profile.probes[origin.probe].series ==
				       input_series(input, selection->series)
		       ? selection->stack_count
		       : NO_INDEX;
}

void history_init(struct history *history, const struct selection *selection, size_t file)
{
	const struct input *input = &selection->inputs->files[file];
	const struct memory_records *records = input->profile.memory;
	AUTO(map_deinit) struct map stacks = {0};
	size_t count = records->history_count;

	while (count > 0 && records->moment.kind != MOMENT_END &&
	       records->history[count - 1].ns > records->moment.ns)
		count--;
	*history = (struct history){.moment_count = count,
				    .ns = NEW_ARRAY(uint64_t, count),
				    .columns = NEW_ARRAY(uint32_t, selection->stack_count + 1)};
	memset(history->columns, 0xff, (selection->stack_count + 1) * sizeof(*history->columns));
	for (size_t i = 0; i < selection->kept_count; i++)
		if (selection->kept[i].file == file)
			(void)map_intern(&stacks, selection->kept[i].counters, 0,
					 selection->kept[i].stack);
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < records->history[i].count; j++) {
			const uint32_t stack =
				stack_of(selection, input, &stacks, &records->history[i].rows[j]);

			if (stack < selection->stack_count && history->columns[stack] == NO_INDEX)
				history->columns[stack] = history->column_count++;
		}
	}
	history->columns[selection->stack_count] = history->column_count++;
	history->live = NEW_ARRAY(int64_t, count * history->column_count);
	history->lowest = NEW_ARRAY(int64_t, count * history->column_count);
	for (size_t i = 0; i < count; i++) {
		history->ns[i] = records->history[i].ns - input->profile.header.start_ns;
		for (size_t j = 0; j < records->history[i].count; j++) {
			const struct profile_live *row = &records->history[i].rows[j];
			const uint32_t stack = stack_of(selection, input, &stacks, row);

			if (stack == NO_INDEX)
				continue;
			const size_t at = i * history->column_count + history->columns[stack];

			history->live[at] = value_add(history->live[at], row->bytes);
			history->lowest[at] = value_add(history->lowest[at], row->lowest);
		}
	}
}

void history_deinit(struct history *history)
{
	free(history->ns);
	free(history->columns);
	free(history->live);
	free(history->lowest);
	*history = (struct history){0};
}

static int64_t total_at(const struct history *history, size_t moment)
{
	int64_t total = 0;

	for (size_t column = 0; column < history->column_count; column++)
		total = value_add(total, history->lowest[moment * history->column_count + column]);
	return total;
}

/* A program that frees its containers as it ends has still grown: those moments are left out. */
static size_t moments_before_teardown(const struct history *history)
{
	const size_t count = history->moment_count;
	size_t highest = count - 1;

	for (size_t i = count - 1; i >= LEAST_MOMENTS && i > count - count / 4; i--)
		if (total_at(history, i - 1) > total_at(history, highest))
			highest = i - 1;
	return total_at(history, count - 1) < total_at(history, highest) / 2 ? highest + 1 : count;
}

/* Drops the first quarter, in which caches warm up, and cuts the rest into equal times. */
static void find_windows(const struct history *history, size_t firsts[GROWTH_WINDOWS + 1])
{
	const size_t count = moments_before_teardown(history);
	const uint64_t end = history->ns[count - 1];
	size_t at = 0;

	for (size_t window = 0; window < GROWTH_WINDOWS; window++) {
		const uint64_t start = end / 4 + (end - end / 4) / GROWTH_WINDOWS * window;

		while (history->ns[at] <= start && at + GROWTH_WINDOWS - window < count)
			at++;
		firsts[window] = at++;
	}
	firsts[GROWTH_WINDOWS] = count;
}

/* The end less the start would blame noise, a sawtooth and a single step too. */
static int64_t rise_of(const struct history *history, const size_t *firsts, size_t column)
{
	int64_t floors[GROWTH_WINDOWS];

	for (size_t window = 0; window < GROWTH_WINDOWS; window++) {
		floors[window] = INT64_MAX;
		for (size_t i = firsts[window]; i < firsts[window + 1]; i++)
			floors[window] =
				MIN_OF(floors[window],
				       history->lowest[i * history->column_count + column]);
		if (window > 0 && floors[window] <= floors[window - 1])
			return 0;
	}
	return value_subtract(floors[GROWTH_WINDOWS - 1], floors[0]);
}

struct growth_period growth_period_of(const struct selection *selection, size_t file)
{
	AUTO(history_deinit) struct history history;
	size_t firsts[GROWTH_WINDOWS + 1];

	history_init(&history, selection, file);
	if (history.moment_count < LEAST_MOMENTS)
		return (struct growth_period){0};
	find_windows(&history, firsts);
	return (struct growth_period){history.ns[firsts[0]], history.ns[firsts[GROWTH_WINDOWS - 1]],
				      rise_of(&history, firsts, history.column_count - 1)};
}

static void add_growth(struct selection *selection, size_t file)
{
	const bool is_base = selection->inputs->files[file].is_base;
	int64_t *values = (is_base ? selection->base_values : selection->values)[METRIC_GROWTH];
	int64_t *total = &(is_base ? selection->base_totals : selection->totals)[METRIC_GROWTH];
	AUTO(history_deinit) struct history history;
	size_t firsts[GROWTH_WINDOWS + 1];

	history_init(&history, selection, file);
	if (history.moment_count < LEAST_MOMENTS)
		return;
	find_windows(&history, firsts);
	for (size_t stack = 0; stack < selection->stack_count; stack++) {
		const uint32_t column = history.columns[stack];
		const int64_t rise = column != NO_INDEX ? rise_of(&history, firsts, column) : 0;

		values[stack] = value_add(values[stack], rise);
		*total = value_add(*total, rise);
	}
	if (!is_base)
		selection->uncertain[METRIC_GROWTH] =
			value_add(selection->uncertain[METRIC_GROWTH],
				  rise_of(&history, firsts, history.column_count - 1));
}

void growth_fill(struct selection *selection)
{
	const size_t size = selection->stack_count * sizeof(int64_t);

	if (selection->inputs->moments.since == NULL) {
		for (size_t file = 0; file < selection->inputs->count; file++)
			add_growth(selection, file);
		return;
	}
	/* Between two moments, growth is the change in live bytes. */
	memcpy(selection->values[METRIC_GROWTH], selection->values[METRIC_LIVE], size);
	memcpy(selection->base_values[METRIC_GROWTH], selection->base_values[METRIC_LIVE], size);
	selection->totals[METRIC_GROWTH] = selection->totals[METRIC_LIVE];
	selection->base_totals[METRIC_GROWTH] = selection->base_totals[METRIC_LIVE];
	selection->uncertain[METRIC_GROWTH] = selection->uncertain[METRIC_LIVE];
}
