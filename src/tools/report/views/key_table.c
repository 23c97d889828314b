/* --keys: a row for each value of key=. */
#include "query/key_totals.h"
#include "report/columns.h"
#include "report/views/heading.h"

#define USUAL_ROWS 20

struct key_table_layout {
	const struct selection *selection;
	enum metric columns[5]; /* the first is the selection's metric */
	size_t column_count;
	bool shows_times;
};

static struct key_table_layout layout_of(const struct selection *selection)
{
	static const enum metric usual[] = {METRIC_COUNT, METRIC_BYTES, METRIC_PEAK, METRIC_LIVE};
	struct key_table_layout layout = {
		.selection = selection,
		.columns = {selection->metric},
		.column_count = 1,
		.shows_times = selection->times != NULL && !selection->inputs->has_base,
	};

	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (usual[i] != selection->metric && selection->values[usual[i]] != NULL &&
		    (usual[i] == METRIC_COUNT || !selection->series->holds_descriptors))
			layout.columns[layout.column_count++] = usual[i];
	return layout;
}

/* With NULL, the titles. */
static void write_row(const struct key_table_layout *layout, struct line *line,
		      const struct key_total *total)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		const enum metric metric = layout->columns[i];

		if (total == NULL)
			line_cell(line, metric_name(metric), VALUE_COLUMNS);
		else
			line_value(line, layout->selection, metric, total->values[metric]);
		if (i == 0 && total == NULL)
			line_cell(line, "%", PERCENT_COLUMNS);
		else if (i == 0)
			line_percent(line, layout->selection, metric, total->values[metric]);
	}
	if (layout->shows_times)
		line_times(line, total != NULL ? &total->times : NULL,
			   total != NULL ? total->times.outermost_ns : 0);
	if (total == NULL)
		line_end(line, 0, "key");
	else
		line_end(line, 0, total->key != NULL ? total->key : NO_KEY_NAME);
}

static bool write_keys(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	const struct key_table_layout layout = layout_of(selection);
	const struct terminal terminal = terminal_of(call->out);
	const size_t rows = call->settings.rows != 0 ? call->settings.rows : USUAL_ROWS;
	AUTO(key_totals_deinit) struct key_totals totals = {0};
	struct line line = {.terminal = &terminal};

	if (!filter_check_keys(selection->series, "--keys", err))
		return false;
	key_totals_init(&totals, selection);
	while (totals.count > 0 && totals.keys[totals.count - 1].rank == 0)
		totals.count--;
	heading_write(call);
	write_row(&layout, &line, NULL);
	for (size_t i = 0; i < MIN_OF(totals.count, rows); i++)
		write_row(&layout, &line, &totals.keys[i]);
	if (totals.count > rows)
		terminal_write_line(&terminal, STYLE_DIM, "(%zu more keys; --keys=N shows more)",
				    totals.count - rows);
	return true;
}

const struct view keys_view = {
	.name = "keys", .flags = VIEW_TAKES_ROWS | VIEW_KEYS | VIEW_WARNS, .write = write_keys};
