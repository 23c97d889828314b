/* --latency: each timed function's percentiles and histogram, and the slowest calls. */
#include "query/probe_list.h"
#include "report/views/bar.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#include <string.h>

#define MAX_FUNCTIONS 20
#define MAX_HISTOGRAMS 3
#define MAX_BARS 24
#define USUAL_SLOW_CALLS 5
#define TIME_COLUMNS 8
#define RANGE_COLUMNS 15

static int compare_total_times(const void *left, const void *right)
{
	const struct listed_probe *a = left;
	const struct listed_probe *b = right;

	if ((a->latency.total > 0) != (b->latency.total > 0))
		return a->latency.total > 0 ? -1 : 1;
	if (a->times.outermost_ns != b->times.outermost_ns)
		return ORDER_OF(b->times.outermost_ns, a->times.outermost_ns);
	return strcmp(a->function, b->function);
}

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

/* The calls in buckets [first, first + length). */
static int64_t calls_in(const struct histogram *histogram, uint32_t first, uint32_t length)
{
	int64_t sum = 0;

	for (uint32_t bucket = first; bucket < first + length; bucket++)
		if (bucket - histogram->first < histogram->length)
			sum += histogram->counts[bucket - histogram->first];
	return sum;
}

static void write_histogram(const struct terminal *terminal, const struct listed_probe *probe)
{
	const struct histogram *histogram = &probe->latency;
	AUTO(memory_release) char *name = name_of(probe);
	struct line line = {.terminal = terminal};
	uint32_t first = histogram->first;
	uint32_t last = first + histogram->length - 1;
	uint32_t step = 1; /* buckets to a bar, up to a power of two in time */
	int64_t largest = 0;

	while (calls_in(histogram, first, 1) == 0)
		first++;
	while (calls_in(histogram, last, 1) == 0)
		last--;
	while (step < 1U << LATENCY_STEP_BITS && last / step - first / step >= MAX_BARS)
		step *= 2;
	first = ROUND_DOWN(first, step);
	for (uint32_t bucket = first; bucket <= last; bucket += step)
		largest = MAX_OF(largest, calls_in(histogram, bucket, step));
	putc('\n', terminal->out);
	terminal_write_line(terminal, STYLE_BOLD, "%s", name);
	line_cell(&line, "duration", RANGE_COLUMNS);
	line_cell(&line, "calls", VALUE_COLUMNS);
	fprintf(terminal->out, "%*s\n", PERCENT_COLUMNS, "share");
	for (uint32_t bucket = first; bucket <= last; bucket += step) {
		const int64_t calls = calls_in(histogram, bucket, step);
		AUTO(memory_release)
		char *range = memory_format(
			"%s-%s", figure_time((int64_t)latency_bucket_start(bucket)).text,
			figure_time((int64_t)latency_bucket_start(bucket + step)).text);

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
	memory_sort(list.probes, list.count, sizeof(*list.probes), compare_total_times);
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
