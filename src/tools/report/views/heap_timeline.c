/* --timeline: a heap's live bytes and rate of allocation over time, with the RSS beside them. */
#include "query/peak_scope.h"
#include "query/timeline_buckets.h"
#include "report/views/bar.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#define DEFAULT_ROWS 20
#define MAX_ROWS 1000

struct timeline {
	struct terminal terminal;
	const struct timeline_bucket *buckets, *base; /* `base` may be NULL */
	size_t count;
	bool has_live;
	enum metric drawn; /* METRIC_COUNT, METRIC_BYTES or METRIC_LIVE */
};

static int64_t drawn_value(const struct timeline *timeline, const struct timeline_bucket *bucket)
{
	if (timeline->drawn == METRIC_LIVE)
		return bucket->live;
	return timeline->drawn == METRIC_COUNT ? bucket->count : bucket->bytes;
}

static int64_t bar_value(const struct timeline *timeline, size_t row)
{
	int64_t base = timeline->base != NULL ? drawn_value(timeline, &timeline->base[row]) : 0;

	return value_subtract(drawn_value(timeline, &timeline->buckets[row]), base);
}

static void write_titles(const struct timeline *timeline)
{
	static const char *const titles[] = {"until", "allocs/s", "bytes/s", "RSS"};
	struct line line = {.terminal = &timeline->terminal};

	for (size_t i = 0; i < COUNT_OF(titles); i++)
		line_cell(&line, titles[i], VALUE_COLUMNS);
	if (timeline->has_live)
		line_cell(&line, "live", VALUE_COLUMNS);
	if (timeline->base != NULL)
		line_cell(&line, "change", VALUE_COLUMNS);
	fputc('\n', timeline->terminal.out);
}

static int64_t per_second(const struct timeline *timeline, int64_t amount)
{
	uint64_t span_ns = timeline->buckets[timeline->count - 1].end_ns;

	return (int64_t)((__int128)amount * 1000000000 * (int64_t)timeline->count / span_ns);
}

static void write_row(const struct timeline *timeline, size_t row, uint64_t largest)
{
	const struct timeline_bucket *bucket = &timeline->buckets[row];
	int64_t value = bar_value(timeline, row);
	struct line line = {.terminal = &timeline->terminal};

	line_cell(&line, figure_time((int64_t)bucket->end_ns).text, VALUE_COLUMNS);
	line_cell(&line, figure_count(per_second(timeline, bucket->count)).text, VALUE_COLUMNS);
	line_cell(&line, figure_bytes(per_second(timeline, bucket->bytes)).text, VALUE_COLUMNS);
	line_cell(&line, bucket->rss != 0 ? figure_bytes(bucket->rss).text : "-", VALUE_COLUMNS);
	if (timeline->has_live)
		line_cell(&line, figure_bytes(bucket->live).text, VALUE_COLUMNS);
	if (timeline->base != NULL) {
		int64_t change =
			timeline->drawn == METRIC_LIVE ? value : per_second(timeline, value);

		line_cell(&line, figure_of(timeline->drawn, change).text, VALUE_COLUMNS);
	}
	bar_write(&line, value, largest);
}

static void write_notes(const struct timeline *timeline, const struct selection *selection)
{
	const struct series *series = selection->series;
	const char *drawn = timeline->drawn == METRIC_COUNT ? "allocs/s" : "bytes/s";
	const struct terminal *terminal = &timeline->terminal;

	fputc('\n', terminal->out);
	terminal_write_line(terminal, STYLE_DIM, "Bars: %s%s. Memory is the highest of each step.",
			    timeline->drawn == METRIC_LIVE ? "live" : drawn,
			    timeline->base != NULL ? ", less the base's" : "");
	if (peak_scope_of(selection).count > 1)
		terminal_write_line(terminal, STYLE_DIM,
				    "Processes are summed; --process picks one.");
	if (!timeline->has_live)
		terminal_write_line(terminal, STYLE_DIM, "No live bytes: %s.",
				    series_lacks(series, METRIC_LIVE));
}

/* Live bytes, unless the heap has none or a rate was asked for. */
static bool choose_bars(struct timeline *timeline, enum metric asked, struct error *err)
{
	if (asked == METRIC_COUNT || asked == METRIC_BYTES)
		timeline->drawn = asked;
	else if (asked == METRIC_LIMIT || asked == METRIC_LIVE || asked == METRIC_PEAK)
		timeline->drawn = timeline->has_live ? METRIC_LIVE : METRIC_BYTES;
	else
		return fail(err,
			    "--timeline has no history of %s: use --metric=live, count or bytes",
			    metric_name(asked));
	return true;
}

static bool write_timeline(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	size_t count = call->settings.rows != 0 ? call->settings.rows : DEFAULT_ROWS;
	uint64_t span_ns = MAX_OF(timeline_span(selection, false), timeline_span(selection, true));

	if (count > MAX_ROWS)
		return fail(err, "--timeline takes at most %d rows", MAX_ROWS);
	if (span_ns == 0)
		return fail(err, "--timeline: the heap %s has no history in these processes",
			    selection->series->name);
	AUTO(memory_release)
	struct timeline_bucket *buckets = NEW_ARRAY(struct timeline_bucket, count);
	AUTO(memory_release)
	struct timeline_bucket *base = NEW_ARRAY(struct timeline_bucket, count);
	struct timeline timeline = {
		.terminal = terminal_of(call->out),
		.buckets = buckets,
		.base = call->inputs->has_base ? base : NULL,
		.count = count,
		.has_live = series_lacks(selection->series, METRIC_LIVE) == NULL,
	};
	uint64_t largest = 0;

	if (!choose_bars(&timeline, selection->filter.metric, err))
		return false;
	timeline_fill(buckets, count, span_ns, selection, false);
	timeline_fill(base, count, span_ns, selection, true);
	for (size_t row = 0; row < count; row++)
		largest = MAX_OF(largest, value_magnitude(bar_value(&timeline, row)));
	heading_write(call);
	write_titles(&timeline);
	for (size_t row = 0; row < count; row++)
		write_row(&timeline, row, largest);
	write_notes(&timeline, selection);
	return true;
}

const struct view timeline_view = {
	.name = "timeline",
	.flags = VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_NO_STACKS | VIEW_WARNS,
	.write = write_timeline,
};
