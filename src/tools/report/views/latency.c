/* --latency: each timed function's percentiles and histogram, and the slowest calls. */
#include "query/probe_list.h"
#include "report/views/bar.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#define MAX_FUNCTIONS 20
#define MAX_HISTOGRAMS 3
#define USUAL_SLOW_CALLS 5
#define TIME_COLUMNS 8
#define RANGE_COLUMNS 15

static char *name_of(const struct listed_probe *probe)
{
	return memory_format("%s%s%s", probe->function, probe->clauses[0] != '\0' ? " " : "",
			     probe->clauses);
}

static void write_percentiles(const struct terminal *terminal, const struct listed_probe *probes,
			      size_t count)
{
	struct line line = {.terminal = terminal};

	line_cell(&line, "calls", VALUE_COLUMNS);
	line_cell(&line, "min", TIME_COLUMNS);
	for (enum percentile i = 0; i < PERCENTILES; i++)
		line_cell(&line, percentile_name(i), TIME_COLUMNS);
	line_cell(&line, "max", TIME_COLUMNS);
	line_end(&line, 0, "name");
	for (size_t row = 0; row < MIN_OF(count, MAX_FUNCTIONS); row++) {
		const struct listed_probe *probe = &probes[row];
		AUTO(memory_release) char *name = name_of(probe);

		line_cell(&line, figure_count(probe->latency.total).text, VALUE_COLUMNS);
		line_cell(&line, figure_time(probe->times.min_ns).text, TIME_COLUMNS);
		for (enum percentile i = 0; i < PERCENTILES; i++)
			line_cell(&line, figure_time(probe->percentile_ns[i]).text, TIME_COLUMNS);
		line_cell(&line, figure_time(probe->times.max_ns).text, TIME_COLUMNS);
		line_end(&line, 0, name);
	}
	if (count > MAX_FUNCTIONS)
		terminal_write_line(terminal, STYLE_DIM, "(%zu more functions; --json has all)",
				    count - MAX_FUNCTIONS);
}

static void write_histogram(const struct terminal *terminal, const struct listed_probe *probe)
{
	const struct histogram *histogram = &probe->latency;
	AUTO(memory_release) char *name = name_of(probe);
	struct line line = {.terminal = terminal};
	AUTO(memory_release) struct histogram_bar *bars = NULL;
	const size_t count = histogram_bars(histogram, &bars);
	int64_t largest = 0;

	for (size_t i = 0; i < count; i++)
		largest = MAX_OF(largest, bars[i].calls);
	putc('\n', terminal->out);
	terminal_write_line(terminal, STYLE_BOLD, "%s", name);
	line_cell(&line, "duration", RANGE_COLUMNS);
	line_cell(&line, "calls", VALUE_COLUMNS);
	fprintf(terminal->out, "%*s\n", PERCENT_COLUMNS, "share");
	for (size_t i = 0; i < count; i++) {
		const int64_t calls = bars[i].calls;
		AUTO(memory_release)
		char *range = memory_format("%s-%s", figure_time(bars[i].from_ns).text,
					    figure_time(bars[i].to_ns).text);

		line = (struct line){.terminal = terminal};
		line_cell(&line, range, RANGE_COLUMNS);
		line_cell(&line, figure_count(calls).text, VALUE_COLUMNS);
		line_cell(&line, figure_percent(calls, histogram->total).text, PERCENT_COLUMNS);
		bar_write(&line, calls, (uint64_t)largest);
	}
}

static void write_slow_calls(const struct terminal *terminal, const struct selection *selection,
			     size_t most)
{
	struct line line = {.terminal = terminal};

	if (selection->slowest_count > 0)
		fputs("\nThe slowest calls:\n", terminal->out);
	for (size_t i = 0; i < MIN_OF(selection->slowest_count, most); i++) {
		const struct slow_call *call = &selection->slowest[i];
		AUTO(memory_release)
		char *key = call->key != NULL ? memory_format("  [key %s]", call->key) : NULL;

		putc('\n', terminal->out);
		terminal_write_line(terminal, STYLE_BOLD, "#%zu  %s%s  %s", i + 1,
				    figure_time(call->ns).text, key != NULL ? key : "",
				    call->thread);
		for (uint32_t node = selection->stacks[call->stack].end[END_AT_PROBE];
		     node != ROOT_NODE; node = selection->nodes[node].parent)
			line_end(&line, 4, selection->frames[selection->nodes[node].frame].label);
	}
}

static bool write_latency(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	const struct terminal terminal = terminal_of(call->out);
	AUTO(probe_list_deinit) struct probe_list list = {0};
	bool lacks_histograms = false;
	size_t count = 0;

	if (!selection->series->timed)
		return fail(err,
			    "--latency needs timed calls: record --func or --calls with --time");
	probe_list_init(&list, selection);
	probe_list_sort_by_time(&list);
	for (size_t i = 0; i < list.count; i++) {
		count += list.probes[i].latency.total > 0;
		lacks_histograms |=
			list.probes[i].latency.total == 0 && list.probes[i].times.timed > 0;
	}
	heading_write(call);
	if (lacks_histograms)
		terminal_write_line(&terminal, STYLE_YELLOW,
				    "Some functions have no histogram: their profile is from an "
				    "older trapprof, or was full.");
	if (selection->series->every_function && filter_reads_stacks(&selection->filter))
		terminal_write_line(
			&terminal, STYLE_PLAIN,
			"Under --calls a function has one histogram for all its stacks; "
			"to filter that by stack, record it with --func.");
	if (call->inputs->has_base)
		terminal_write_line(&terminal, STYLE_PLAIN,
				    "These are the durations of the new run; --budget=p99=+10%% "
				    "compares them with the base's.");
	write_percentiles(&terminal, list.probes, count);
	for (size_t i = 0; i < MIN_OF(count, MAX_HISTOGRAMS); i++)
		write_histogram(&terminal, &list.probes[i]);
	if (count > MAX_HISTOGRAMS)
		terminal_write_line(&terminal, STYLE_DIM, "(--probe=NAME draws another function)");
	write_slow_calls(&terminal, selection,
			 call->settings.rows != 0 ? call->settings.rows : USUAL_SLOW_CALLS);
	return true;
}

const struct view latency_view = {
	.name = "latency",
	.flags = VIEW_TAKES_ROWS | VIEW_CALLS | VIEW_WARNS,
	.write = write_latency,
};
