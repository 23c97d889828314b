#include "report/export/page_columns.h"

#include "util/xalloc.h"

#include <stdlib.h>

static struct page_column metric_column(const struct selection *selection, enum metric metric)
{
	const struct series *series = selection->series;
	const int64_t *bases = selection->base_values[metric];
	/* As in --top, a function's calls stand apart from those that it makes. */
	const bool counts_calls = series->kind == SERIES_CALLS && metric == METRIC_COUNT;
	const bool own_time = series->every_function && metric == METRIC_TIME;
	struct page_column column = {
		.name = metric_name(metric),
		.values = {NEW_ARRAY(int64_t, selection->stack_count),
			   bases != NULL ? NEW_ARRAY(int64_t, selection->stack_count) : NULL},
		.flat_end = own_time ? END_AT_PROBE : END_AT_FLAT,
		.cum_end = counts_calls ? END_AT_FLAT : END_AT_PROBE,
	};

	for (size_t i = 0; i < selection->stack_count; i++) {
		column.values[SIDE_NOW][i] =
			value_add(selection->values[metric][i], bases != NULL ? bases[i] : 0);
		if (bases != NULL)
			column.values[SIDE_BASE][i] = bases[i];
	}
	return column;
}

static struct page_column called_column(const struct selection *selection)
{
	struct page_column column = metric_column(selection, METRIC_COUNT);

	column.name = "called";
	column.flat_end = column.cum_end = END_AT_PROBE;
	for (size_t i = 0; i < selection->stack_count; i++)
		for (enum column_side side = SIDE_NOW; side < SIDE_LIMIT; side++)
			if (column.values[side] != NULL &&
			    !stack_shows_probe(selection, &selection->stacks[i]))
				column.values[side][i] = 0;
	return column;
}

static struct page_column timed_column(const struct selection *selection)
{
	int64_t *values = NEW_ARRAY(int64_t, selection->stack_count);

	for (size_t i = 0; i < selection->stack_count; i++)
		values[i] = selection->times[i].timed;
	return (struct page_column){"timed", {values, NULL}, END_AT_PROBE, END_AT_PROBE};
}

bool page_has_column(const struct selection *selection, enum metric metric)
{
	if (selection->metric == METRIC_RETAINED)
		return metric == METRIC_RETAINED || metric == METRIC_LIVE_COUNT;
	if (metric == METRIC_RETAINED || metric == METRIC_GROWTH)
		return selection_holds_metric(selection, metric);
	return selection->values[metric] != NULL;
}

void page_columns_init(struct page_columns *columns, const struct selection *selection)
{
	*columns = (struct page_columns){.selection = selection};
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		if (page_has_column(selection, metric))
			APPEND(columns->items, columns->count) = metric_column(selection, metric);
	if (selection->series->kind == SERIES_CALLS)
		APPEND(columns->items, columns->count) = called_column(selection);
	if (selection->times != NULL)
		APPEND(columns->items, columns->count) = timed_column(selection);
}

void page_columns_deinit(struct page_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		for (enum column_side side = SIDE_NOW; side < SIDE_LIMIT; side++)
			free(columns->items[i].values[side]);
	free(columns->items);
}

struct node *page_regrouped_nodes(const struct selection *selection, bool by_line)
{
	AUTO(memory_release) uint32_t *firsts = NEW_ARRAY(uint32_t, selection->frame_count);
	AUTO(map_deinit) struct map names = {0};
	AUTO(map_deinit) struct map lines = {0};
	struct node *nodes = NEW_ARRAY(struct node, selection->node_count);

	for (uint32_t i = 0; i < selection->frame_count; i++) {
		const struct frame *frame = &selection->frames[i];

		firsts[i] = map_intern(&names,
				       (uintptr_t)selection->functions[frame->function].name, 0, i);
		if (by_line)
			firsts[i] = map_intern(&lines, (uint64_t)firsts[i] << 32 | frame->line,
					       (uintptr_t)frame->file, i);
	}
	for (uint32_t i = 0; i < selection->node_count; i++) {
		nodes[i] = selection->nodes[i];
		if (i != ROOT_NODE)
			nodes[i].frame = firsts[nodes[i].frame];
	}
	return nodes;
}

void page_column_table(struct table *table, const struct selection *selection, struct node *nodes,
		       const struct page_column *column, enum column_side side,
		       struct table_request request)
{
	struct selection regrouped = *selection;
	AUTO(table_sums_deinit)
	struct table_sums sums = {
		.flat = selection_own_sums(selection, column->values[side], column->flat_end),
		.cum = selection_sums(selection, column->values[side], column->cum_end),
	};

	regrouped.nodes = nodes;
	table_init_from(table, &regrouped, request, &sums);
}
