#include "report/views/heading.h"

#include "query/peak_scope.h"
#include "reader/moment_choice.h"
#include "report/columns.h"
#include "report/views/unnamed.h"
#include "util/xalloc.h"

static void write_run(const struct terminal *terminal, const struct inputs *inputs,
		      const struct input *input)
{
	const struct profile *profile = &input->profile;
	AUTO(memory_release) char *command = terminal_shorten(profile->command, 200);
	AUTO(memory_release)
	char *processes = profile->process_count > 1
				  ? memory_format(", %zu processes", profile->process_count)
				  : NULL;

	AUTO(memory_release) char *moment = moment_describe(profile);

	if (!input->is_base || inputs->moments.since == NULL)
		terminal_write_line(terminal, STYLE_PLAIN, "%s %s: %s (%s%s%s%s)",
				    input->is_base ? "Base" : "Profile", profile->path, command,
				    figure_time((int64_t)profile->duration_ns).text,
				    profile->header.flags & PROFILE_ATTACHED ? " since attach" : "",
				    processes != NULL ? processes : "",
				    profile->header.flags & PROFILE_WINDOWED ? ", recorded in part"
									     : "");
	if (profile->memory->moment.is_asked)
		terminal_write_line(
			terminal, STYLE_PLAIN, "%s %s.",
			input->is_base && inputs->moments.since != NULL ? "Since" : "At", moment);
}

static void write_series(const struct terminal *terminal, const struct series *series,
			 bool is_shown)
{
	AUTO(memory_release) char *totals = series_describe(series);
	const bool is_heap = series->kind == SERIES_HEAP;

	if (is_shown && series->kind == SERIES_CALLS)
		terminal_write_line(terminal, STYLE_BOLD, "Total: %s", totals);
	else if (is_shown)
		terminal_write_line(terminal, STYLE_BOLD, "%s %s: %s", is_heap ? "Heap" : "Timer",
				    series->name, totals);
	else
		terminal_write_line(terminal, STYLE_DIM, "Also recorded, see --%s=%s: %s",
				    is_heap ? "heap" : "series", series->name, totals);
}

static void write_shown(const struct terminal *terminal, const struct selection *selection)
{
	const enum metric metric = selection->metric;
	const int64_t total = selection->totals[metric];
	const int64_t base = selection->base_totals[metric];
	const char *filters = filter_describe(&selection->filter, selection->inputs);

	if (selection->inputs->has_base)
		terminal_write_line(terminal, STYLE_BOLD, "Change in %s: %s (%s%s), from %s to %s",
				    metric_name(metric), value_cell(selection, metric, total).text,
				    total > 0 && base != 0 ? "+" : "",
				    base != 0 ? figure_percent(total, base).text : "all new",
				    figure_of(metric, base).text,
				    figure_of(metric, value_add(base, total)).text);
	else if (selection->narrowed)
		terminal_write_line(terminal, STYLE_BOLD, "Showing %s: %s%s of %s (%s)",
				    metric_name(metric), selection->totals_estimated ? "~" : "",
				    figure_of(metric, total).text,
				    figure_of(metric, selection->whole[metric]).text,
				    figure_percent(total, selection->whole[metric]).text);
	if (filters[0] != '\0')
		terminal_write_line(terminal, STYLE_PLAIN, "Filters: %s", filters);
}

void heading_write_remarks(const struct terminal *terminal, const struct selection *selection)
{
	const struct series *series = selection->series;
	const struct profile *first = &selection->inputs->files[0].profile;
	const enum metric metric = selection->metric;
	const struct peak_scope peaks = peak_scope_of(selection);

	for (size_t i = 0; i < selection->suppression_count; i++)
		terminal_write_line(
			terminal, STYLE_PLAIN, "Suppressed %s by leak:%s",
			figure_of(metric, selection->suppressions[i].hidden[metric]).text,
			selection->suppressions[i].pattern);
	for (size_t i = 0; i < selection->inputs->count_count; i++)
		terminal_write_line(terminal, STYLE_PLAIN, "%s: %s",
				    selection->inputs->counts[i].name,
				    figure_grouped(selection->inputs->counts[i].value).text);
	if (!selection->inputs->has_stacks)
		terminal_write_line(
			terminal, STYLE_PLAIN,
			"Recorded with --no-stacks: the rows are the probed functions.");
	if (selection->estimated)
		terminal_write_line(terminal, STYLE_PLAIN,
				    "Stacks were sampled: figures marked ~ are estimates.");
	if (selection->metric == METRIC_PEAK && peaks.count > 1)
		terminal_write_line(terminal, STYLE_PLAIN,
				    "The peaks of %u processes are summed; they need not have been "
				    "at one moment.",
				    peaks.count);
	if (selection->metric == METRIC_PEAK && peaks.slack > 0)
		terminal_write_line(terminal, STYLE_PLAIN,
				    "With this many threads, the true peak may be up to %s higher.",
				    figure_bytes((int64_t)peaks.slack).text);
	if (series->timed)
		terminal_write_line(
			terminal, STYLE_PLAIN,
			"Times leave out our own cost, measured at %s a call.",
			figure_time((int64_t)((first->header.call_cost_ps + 500) / 1000)).text);
}

/* The first line has the whole run's totals, whatever the filters leave. */
static void write_whole(const struct terminal *terminal, const struct selection *selection)
{
	struct series whole = *selection->series;

	if (selection->filter.process == NULL || whole.processes <= 1) {
		write_series(terminal, &whole, true);
		return;
	}
	whole.processes = 1;
	AUTO(memory_release) char *totals = series_describe(&whole);

	terminal_write_line(terminal, STYLE_BOLD, "Heap %s: %s, added over all %u processes",
			    whole.name, totals, selection->series->processes);
}

void heading_write(const struct view_call *call)
{
	const struct terminal terminal = terminal_of(call->out);
	const struct selection *selection = call->selection;
	const struct inputs *inputs = selection->inputs;

	for (size_t i = 0; i < inputs->count; i++)
		write_run(&terminal, inputs, &inputs->files[i]);
	write_whole(&terminal, selection);
	write_shown(&terminal, selection);
	heading_write_remarks(&terminal, selection);
	for (size_t i = 0; i < inputs->series_count; i++)
		if (&inputs->series[i] != selection->series)
			write_series(&terminal, &inputs->series[i], false);
	for (size_t i = 0; i < inputs->warning_count; i++)
		terminal_write_line(&terminal, STYLE_YELLOW, "Warning: %s",
				    inputs->warnings[i].text);
	unnamed_write_advice(&terminal, selection);
	putc('\n', call->out);
}
