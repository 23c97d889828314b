/* --leaks, --peak and --temporary: the functions, then the heaviest stacks with their lines. */
#include "query/peak_scope.h"
#include "query/select.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/lost_memory.h"
#include "report/views/stacks.h"
#include "report/views/top.h"
#include "util/xalloc.h"

#define USUAL_FUNCTIONS 10
#define USUAL_STACKS 3

static void write_moment(const struct terminal *terminal, const struct selection *selection)
{
	const struct peak_scope peaks = peak_scope_of(selection);

	if (selection->inputs->count > 1 || peaks.count != 1)
		return;
	const uint64_t start_ns = peaks.profile->header.start_ns;
	const uint64_t peak_ns = peaks.heap->record.peak_ns;

	if (peaks.heap->peak_is_now)
		terminal_write_line(terminal, STYLE_PLAIN,
				    "The peak is at the end of the recording.");
	else if (peak_ns >= start_ns)
		terminal_write_line(terminal, STYLE_PLAIN, "The peak came about %s into the run.",
				    figure_time((int64_t)(peak_ns - start_ns)).text);
}

static const char *moment_words(const struct inputs *inputs)
{
	if (inputs->moments.at != NULL)
		return "then";
	return inputs->running ? "now" : "at the end";
}

static void write_total(const struct terminal *terminal, const struct selection *selection)
{
	const int64_t *totals = selection->totals;
	const struct figure total =
		value_cell(selection, selection->metric, totals[selection->metric]);

	if (selection->metric == METRIC_LIVE) {
		terminal_write_line(
			terminal, STYLE_BOLD, "Still live %s: %s in %s block%s",
			moment_words(selection->inputs), total.text,
			value_cell(selection, METRIC_LIVE_COUNT, totals[METRIC_LIVE_COUNT]).text,
			totals[METRIC_LIVE_COUNT] == 1 ? "" : "s");
	} else if (selection->metric == METRIC_PEAK) {
		terminal_write_line(terminal, STYLE_BOLD, "Live at the peak: %s", total.text);
		write_moment(terminal, selection);
	} else if (selection->metric == METRIC_TEMPORARY) {
		terminal_write_line(terminal, STYLE_BOLD,
				    "Temporary, so freed before the thread's next allocation: %s "
				    "of %s allocations",
				    total.text, figure_count(totals[METRIC_COUNT]).text);
	} else if (selection->series->holds_descriptors) {
		terminal_write_line(terminal, STYLE_BOLD, "Still open: %s descriptor%s", total.text,
				    totals[METRIC_LIVE_COUNT] == 1 ? "" : "s");
	} else {
		terminal_write_line(terminal, STYLE_BOLD, "Still live: %s blocks", total.text);
	}
}

static bool is_empty(const struct selection *selection)
{
	for (size_t i = 0; i < selection->stack_count; i++)
		if (selection->values[selection->metric][i] != 0)
			return false;
	return true;
}

static bool write_heap_view(const struct view_call *call, struct error *err)
{
	const struct terminal terminal = terminal_of(call->out);
	const size_t rows = call->settings.rows;
	AUTO(selection_deinit) struct selection by_line = {0};
	struct filter filter = call->selection->filter;

	if (call->selection->values[METRIC_LOST] != NULL &&
	    metric_is_of_moment(call->selection->metric) &&
	    call->selection->metric != METRIC_LIVE_COUNT)
		return lost_memory_write(call, err);
	filter.lines = true;
	if (!selection_init(&by_line, call->inputs, &filter, err))
		return false;
	heading_write(call);
	write_total(&terminal, call->selection);
	if (is_empty(call->selection))
		return true;
	putc('\n', call->out);
	top_write_tables(call, rows != 0 ? rows : USUAL_FUNCTIONS);
	putc('\n', call->out);
	stacks_write(call->out, &by_line, END_AT_FLAT, rows != 0 ? rows : USUAL_STACKS, false);
	return true;
}

#define FLAGS (VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_WARNS | VIEW_IS_METRIC)

const struct view leaks_view = {"leaks", FLAGS, METRIC_LIVE, write_heap_view};
const struct view peak_view = {"peak", FLAGS, METRIC_PEAK, write_heap_view};
const struct view temporary_view = {"temporary", FLAGS, METRIC_TEMPORARY, write_heap_view};
