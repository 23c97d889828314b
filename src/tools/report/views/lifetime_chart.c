/* --lifetimes: how long blocks lived, as a histogram and by function. */
#include "query/lifetimes.h"
#include "report/views/bar.h"
#include "report/views/heading.h"

#define USUAL_FUNCTIONS 10
#define TIME_COLUMN 14

static void write_bucket(const struct terminal *terminal, const struct selection *selection,
			 const char *title, int64_t count, int64_t all, uint64_t largest)
{
	struct line line = {.terminal = terminal};

	line_cell(&line, title, TIME_COLUMN);
	line_value(&line, selection, METRIC_COUNT, count);
	line_cell(&line, figure_percent(count, all).text, PERCENT_COLUMNS);
	bar_write(&line, count, largest);
}

static void write_histogram(const struct terminal *terminal, const struct selection *selection,
			    const struct lifetimes *lifetimes)
{
	const int64_t *counts = lifetimes->all.counts;
	const int64_t all = value_add(lifetimes->freed, lifetimes->live);
	uint64_t largest = value_magnitude(lifetimes->live);
	size_t first = PROFILE_LIFETIME_BUCKETS;
	size_t last = 0;

	for (size_t i = 0; i < PROFILE_LIFETIME_BUCKETS; i++) {
		if (counts[i] == 0)
			continue;
		first = MIN_OF(first, i);
		last = i;
		largest = MAX_OF(largest, value_magnitude(counts[i]));
	}
	fprintf(terminal->out, "%*s %*s %*s\n", TIME_COLUMN, "lifetime", VALUE_COLUMNS, "blocks",
		PERCENT_COLUMNS, "share");
	for (size_t i = first; i <= last; i++) {
		char title[2 * sizeof(struct figure)];

		snprintf(title, sizeof(title), "%s-%s", figure_time(((int64_t)1 << i) / 2).text,
			 figure_time((int64_t)1 << i).text);
		write_bucket(terminal, selection, title, counts[i], all, largest);
	}
	write_bucket(terminal, selection, "still live", lifetimes->live, all, largest);
}

static bool write_lifetimes(const struct view_call *call, struct error *err)
{
	const struct terminal terminal = terminal_of(call->out);
	const size_t rows = call->settings.rows != 0 ? call->settings.rows : USUAL_FUNCTIONS;
	AUTO(lifetimes_deinit) struct lifetimes lifetimes;
	struct line line = {.terminal = &terminal};

	if (!lifetimes_init(&lifetimes, call->selection, err))
		return false;
	heading_write(call);
	write_histogram(&terminal, call->selection, &lifetimes);
	putc('\n', call->out);
	line_cell(&line, "median", VALUE_COLUMNS);
	line_cell(&line, "freed", VALUE_COLUMNS);
	line_cell(&line, "still live", VALUE_COLUMNS);
	line_end(&line, 0, "name");
	for (size_t i = 0; i < MIN_OF(lifetimes.function_count, rows); i++) {
		const struct function_lifetimes *row = &lifetimes.functions[i];

		line_cell(&line, row->freed != 0 ? figure_time(row->median_ns).text : "-",
			  VALUE_COLUMNS);
		line_value(&line, call->selection, METRIC_COUNT, row->freed);
		line_value(&line, call->selection, METRIC_COUNT, row->live);
		line_end(&line, 0, row->name);
	}
	if (lifetimes.function_count > rows)
		terminal_write_line(&terminal, STYLE_DIM,
				    "(%zu more functions; --lifetimes=N shows more)",
				    lifetimes.function_count - rows);
	return true;
}

const struct view lifetimes_view = {.name = "lifetimes",
				    .flags = VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_WARNS,
				    .write = write_lifetimes};
