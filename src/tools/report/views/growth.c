/* --growth: the stacks whose live bytes keep rising. */
#include "query/history.h"
#include "query/select.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/stacks.h"
#include "report/views/top.h"

#define USUAL_FUNCTIONS 10
#define USUAL_STACKS 3
#define MINUTE_NS 6e10

static void write_period(const struct terminal *terminal, const struct selection *selection)
{
	const struct growth_period period = growth_period_of(selection, 0);
	const int64_t total = selection->totals[METRIC_GROWTH];
	const struct figure start = figure_time((int64_t)period.start_ns);
	const struct figure end = figure_time((int64_t)period.end_ns);
	const double rate =
		(double)total * MINUTE_NS / (double)MAX_OF(period.end_ns - period.start_ns, 1);

	if (total == 0)
		terminal_write_line(terminal, STYLE_BOLD,
				    "No stack's live bytes kept rising after the first %s.",
				    start.text);
	else if (selection->inputs->count > 1 || rate > (double)INT64_MAX / 2 || rate < 0)
		terminal_write_line(terminal, STYLE_BOLD, "Kept rising: %s",
				    value_cell(selection, METRIC_GROWTH, total).text);
	else
		terminal_write_line(terminal, STYLE_BOLD,
				    "Kept rising: %s between %s and %s, or %s a minute",
				    value_cell(selection, METRIC_GROWTH, total).text, start.text,
				    end.text, figure_bytes((int64_t)rate).text);
	if (total != 0)
		terminal_write_line(terminal, STYLE_PLAIN,
				    "Each stack's lowest live bytes rose %d times out of %d.",
				    GROWTH_WINDOWS - 1, GROWTH_WINDOWS - 1);
	if (period.rest != 0)
		terminal_write_line(
			terminal, STYLE_YELLOW,
			"The stacks too small to be followed rose by %s together; two snapshots "
			"and --since show them all.",
			figure_bytes(period.rest).text);
}

static bool write_growth(const struct view_call *call, struct error *err)
{
	const struct terminal terminal = terminal_of(call->out);
	const bool is_change = call->inputs->moments.since != NULL;
	const size_t rows = call->settings.rows;
	AUTO(selection_deinit) struct selection by_line = {0};
	struct filter filter = call->selection->filter;

	filter.lines = true;
	if (!selection_init(&by_line, call->inputs, &filter, err))
		return false;
	heading_write(call);
	if (!is_change)
		write_period(&terminal, call->selection);
	if (!call->inputs->has_base && call->selection->totals[METRIC_GROWTH] == 0)
		return true;
	fputs(is_change ? "" : "\n", call->out);
	top_write_tables(call, rows != 0 ? rows : USUAL_FUNCTIONS);
	putc('\n', call->out);
	stacks_write(call->out, &by_line, END_AT_FLAT, rows != 0 ? rows : USUAL_STACKS, true);
	return true;
}

const struct view growth_view = {"growth",
				 VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_WARNS | VIEW_IS_METRIC,
				 METRIC_GROWTH, write_growth};
