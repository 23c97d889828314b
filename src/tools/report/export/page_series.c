#include "report/export/page_series.h"

#include "query/select.h"
#include "report/export/export.h"
#include "report/export/page_columns.h"
#include "report/export/page_scopes.h"
#include "report/export/page_slice.h"
#include "util/xalloc.h"

#define MOST_PROCESSES 16U
#define MOST_THREADS 32U

struct series_writer {
	struct page *page;
	const struct selection *all;
	struct scopes scopes;
	uint32_t slice_count;
	/* NO_INDEX for one that is not listed. */
	uint32_t process_slices[MOST_PROCESSES], thread_slices[MOST_THREADS];
};

/* Returns its number, or NO_INDEX if the page is full or the filters find nothing there. */
static uint32_t write_narrower(struct series_writer *writer, const char *process,
			       const char *thread)
{
	AUTO(selection_deinit) struct selection selection = {0};
	struct filter filter = writer->all->filter;

	filter.process = process;
	filter.thread = thread != NULL ? thread : filter.thread;
	if (writer->page->room == 0 || !page_select(&selection, writer->all->inputs, filter) ||
	    selection.stack_count == 0)
		return NO_INDEX;
	page_write_slice(writer->page, &selection);
	return writer->slice_count++;
}

/* A process's only thread shares its slice. */
static uint32_t write_thread(struct series_writer *writer, const struct scope *thread)
{
	const struct scopes *scopes = &writer->scopes;

	for (size_t i = 0; i < MIN_OF(scopes->process_count, MOST_PROCESSES); i++)
		if (scopes->processes[i].filter == thread->process)
			return scopes->processes[i].thread_count == 1
				       ? writer->process_slices[i]
				       : write_narrower(writer, thread->process, thread->filter);
	return NO_INDEX;
}

static void write_slices(struct series_writer *writer)
{
	const struct scopes *scopes = &writer->scopes;

	json_open_array(&writer->page->json, "slices");
	page_write_slice(writer->page, writer->all);
	writer->slice_count = 1;
	for (size_t i = 0; i < MIN_OF(scopes->process_count, MOST_PROCESSES); i++)
		writer->process_slices[i] =
			scopes->process_count == 1
				? 0
				: write_narrower(writer, scopes->processes[i].filter, NULL);
	for (size_t i = 0; i < MIN_OF(scopes->thread_count, MOST_THREADS); i++)
		writer->thread_slices[i] = write_thread(writer, &scopes->threads[i]);
	json_close_array(&writer->page->json);
}

static void write_choices(struct page *page, const char *key, const struct scope *scopes,
			  const uint32_t *slices, size_t count)
{
	struct json *json = &page->json;

	json_open_array(json, key);
	for (size_t i = 0; i < count; i++) {
		const struct scope *scope = &scopes[i];

		if (slices[i] == NO_INDEX)
			continue;
		json_open_object(json, NULL);
		json_text(json, "id",
			  scope->process == NULL ? scope->filter
						 : string_format(&page->strings, "%s.%s",
								 scope->process, scope->filter));
		json_text(json, "name", page_text(page, scope->name));
		json_text(json, "process", scope->process);
		json_integer(json, "slice", slices[i]);
		json_close_object(json);
	}
	json_close_array(json);
}

/*
 * Not a timer's count, which is its samples once more, nor the bytes of descriptors, nor under --at
 * and --since what is of the whole run.
 */
static bool is_offered(const struct selection *selection, enum metric metric)
{
	const struct series *series = selection->series;

	if (selection->values[metric] == NULL ||
	    (metric != METRIC_RETAINED && !page_has_column(selection, metric)))
		return false;
	if (page_is_of_moment(selection->inputs) && !metric_is_of_moment(metric))
		return false;
	if (series->holds_descriptors)
		return metric == METRIC_GROWTH || metric == METRIC_COUNT ||
		       metric == METRIC_LIVE_COUNT || metric == METRIC_PEAK;
	return series->kind != SERIES_SAMPLES || metric != METRIC_COUNT;
}

static void write_metrics(struct json *json, const struct selection *selection)
{
	json_open_array(json, "metrics");
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (!is_offered(selection, metric))
			continue;
		json_open_object(json, NULL);
		json_text(json, "name", metric_name(metric));
		json_text(json, "title", export_metric_title(selection->series, metric));
		json_text(json, "unit",
			  export_unit_name(selection->series->holds_descriptors ? METRIC_COUNT
										: metric));
		json_close_object(json);
	}
	json_close_array(json);
}

void page_write_series(struct page *page, const struct selection *all, enum metric metric)
{
	static const char *const kinds[] = {
		[SERIES_HEAP] = "heap", [SERIES_CALLS] = "calls", [SERIES_SAMPLES] = "samples"};
	static const enum metric usual[] = {METRIC_SAMPLES, METRIC_COUNT, METRIC_LIVE,
					    METRIC_LIVE_COUNT};
	const struct series *series = all->series;
	struct series_writer writer = {.page = page, .all = all};
	const struct scopes *scopes = &writer.scopes;
	struct json *json = &page->json;

	for (size_t i = 0; i < COUNT_OF(usual) && !is_offered(all, metric); i++)
		metric = usual[i];
	scopes_init(&writer.scopes, all, &page->strings);
	if (page_is_of_moment(all->inputs))
		writer.scopes.thread_count = 0; /* a moment does not keep threads apart */
	json_open_object(json, NULL);
	json_text(json, "name", page_text(page, series->name));
	json_text(json, "kind", kinds[series->kind]);
	json_text(json, "metric", metric_name(metric));
	json_boolean(json, "everyFunction", series->every_function);
	json_boolean(json, "hasKeys", series->has_keys);
	json_boolean(json, "holdsDescriptors", series->holds_descriptors);
	json_text(json, "lacksLive", series_lacks(series, METRIC_LIVE));
	json_integer(json, "unsampled", series->unsampled);
	write_metrics(json, all);
	write_slices(&writer);
	write_choices(page, "processes", scopes->processes, writer.process_slices,
		      MIN_OF(scopes->process_count, MOST_PROCESSES));
	write_choices(page, "threads", scopes->threads, writer.thread_slices,
		      MIN_OF(scopes->thread_count, MOST_THREADS));
	json_integer(json, "processCount", (int64_t)scopes->process_count);
	json_integer(json, "threadCount", (int64_t)scopes->thread_count);
	json_close_object(json);
	scopes_deinit(&writer.scopes);
}
