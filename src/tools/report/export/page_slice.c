#include "report/export/page_slice.h"

#include "query/select.h"
#include "query/startup_frames.h"
#include "query/timeline_buckets.h"
#include "report/export/page_latency.h"
#include "report/export/page_memory.h"
#include "report/export/page_source.h"
#include "report/export/page_stacks.h"
#include "report/views/heading.h"
#include "report/views/snapshot_line.h"
#include "report/views/unnamed.h"
#include "util/xalloc.h"

#include <string.h>

#define TIMELINE_BUCKETS 100
#define MOST_STARTUP_FRAMES 100

static bool select_metric(struct selection *selection, const struct inputs *inputs,
			  struct filter filter, enum metric metric)
{
	struct error ignored;

	filter.lines = filter.modules = true;
	filter.metric = metric;
	return selection_init(selection, inputs, &filter, &ignored);
}

/* A selection for growth has the other metrics too, but growth is not kept by thread. */
bool page_select(struct selection *selection, const struct inputs *inputs, struct filter filter)
{
	const bool by_thread = filter.thread != NULL || filter.by == GROUP_THREAD;

	return (!by_thread && select_metric(selection, inputs, filter, METRIC_GROWTH)) ||
	       select_metric(selection, inputs, filter, METRIC_LIMIT);
}

/* The very sentences of the text views, so that the page cannot fall behind them. */
static void write_remarks(struct page *page, const struct selection *selection, enum metric metric)
{
	struct selection of_metric = *selection;
	AUTO(memory_release) char *text = NULL;
	size_t size = 0;
	const struct terminal plain = {.out = memory_checked(open_memstream(&text, &size))};

	of_metric.metric = metric;
	heading_write_remarks(&plain, &of_metric);
	if (metric_needs_snapshot(metric))
		snapshot_line_write(&plain, selection);
	unnamed_write_advice(&plain, &of_metric);
	fclose(plain.out);
	json_open_array(&page->json, "remarks");
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL;)
		if (*line != '\0')
			json_text(&page->json, NULL, page_text(page, line));
	json_close_array(&page->json);
}

static void write_totals(struct page *page, const struct selection *selection)
{
	struct json *json = &page->json;

	json_open_object(json, "totals");
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		const int64_t base = selection->base_totals[metric];

		if (!page_has_column(selection, metric))
			continue;
		json_open_object(json, metric_name(metric));
		json_integer(json, "now", value_add(selection->totals[metric], base));
		json_integer(json, "base", base);
		json_integer(json, "whole", selection->whole[metric]);
		write_remarks(page, selection, metric);
		json_close_object(json);
	}
	json_close_object(json);
}

static void write_startup_frames(struct page *page, const struct selection *selection)
{
	AUTO(memory_release) bool *is_startup = startup_frames(selection);
	size_t count = 0;

	json_open_array(&page->json, "startup");
	for (uint32_t i = 0; i < selection->frame_count && count < MOST_STARTUP_FRAMES; i++) {
		if (!is_startup[i])
			continue;
		json_integer(&page->json, NULL, page_frame(page, selection, i));
		count++;
	}
	json_close_array(&page->json);
}

/* For each metric, by size class. With a base they are differences. */
static void write_sizes(struct json *json, const struct selection *selection)
{
	json_open_object(json, "sizes");
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		size_t count = SIZE_CLASSES;

		while (count > 0 && selection->sizes[count - 1][metric] == 0)
			count--;
		json_open_array(json, metric_name(metric));
		for (size_t i = 0; i < count; i++)
			json_integer(json, NULL, selection->sizes[i][metric]);
		json_close_array(json);
	}
	json_close_object(json);
}

/* Five numbers for each bucket: its end, live, rss, count and bytes. */
static void write_timeline(struct page *page, const struct selection *selection, bool of_base)
{
	struct timeline_bucket buckets[TIMELINE_BUCKETS];
	const uint64_t span_ns = timeline_span(selection, of_base);

	if (span_ns == 0)
		return;
	timeline_fill(buckets, TIMELINE_BUCKETS, span_ns, selection, of_base);
	json_open_object(&page->json, of_base ? "baseTimeline" : "timeline");
	json_integer(&page->json, "count", TIMELINE_BUCKETS);
	page_start_numbers(page);
	for (size_t i = 0; i < TIMELINE_BUCKETS; i++) {
		page_pack(page, (int64_t)buckets[i].end_ns);
		page_pack(page, buckets[i].live);
		page_pack(page, buckets[i].rss);
		page_pack(page, buckets[i].count);
		page_pack(page, buckets[i].bytes);
	}
	json_close_object(&page->json);
}

/* The fields that every slice has. */
static void write_figures(struct page *page, const struct selection *selection)
{
	AUTO(page_columns_deinit) struct page_columns columns;

	page_columns_init(&columns, selection);
	json_boolean(&page->json, "estimated", selection->estimated);
	json_boolean(&page->json, "totalsEstimated", selection->totals_estimated);
	write_totals(page, selection);
	AUTO(memory_release) uint32_t *stacks = page_write_stacks(page, &columns);

	page_write_history(page, selection, stacks);
	write_startup_frames(page, selection);
	page_want_source(page, &columns);
}

static void write_holders(struct page *page, const struct selection *of_stacks)
{
	AUTO(selection_deinit) struct selection selection = {0};

	if (of_stacks->values[METRIC_RETAINED] == NULL ||
	    !select_metric(&selection, of_stacks->inputs, of_stacks->filter, METRIC_RETAINED))
		return;
	json_open_object(&page->json, "holders");
	write_figures(page, &selection);
	json_close_object(&page->json);
}

void page_write_slice(struct page *page, const struct selection *selection)
{
	json_open_object(&page->json, NULL);
	write_figures(page, selection);
	if (selection->series->timed)
		page_write_latency(page, selection);
	if (selection->series->kind == SERIES_HEAP && !page_is_of_moment(selection->inputs)) {
		write_sizes(&page->json, selection);
		write_timeline(page, selection, false);
		write_timeline(page, selection, true);
	}
	if (selection->series->kind == SERIES_HEAP) {
		write_holders(page, selection);
		page_write_memory(page, selection);
	}
	json_close_object(&page->json);
}
