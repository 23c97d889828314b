#include "report/export/page_data.h"

#include "query/probe_list.h"
#include "query/select.h"
#include "reader/moment_choice.h"
#include "report/export/page_series.h"
#include "report/export/page_slice.h"
#include "report/export/page_source.h"
#include "util/xalloc.h"

/* For stacks and names: the chosen series' room, and what the others share beyond its leavings. */
#define CHOSEN_ROOM_BYTES ((size_t)8 << 20)
#define OTHERS_ROOM_BYTES ((size_t)4 << 20)
#define MOST_SERIES 16U
#define MOST_WARNINGS 500U
#define PROBE_ROOM_BYTES ((size_t)1 << 20)
#define PROBE_BYTES 100 /* without its name */

static void write_moment(struct page *page, const char *key, const char *asked,
			 const struct input *input)
{
	AUTO(memory_release) char *words = asked != NULL ? moment_describe(&input->profile) : NULL;

	json_text(&page->json, key, words != NULL ? page_text(page, words) : NULL);
}

static void write_run(struct page *page, const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;
	size_t files = inputs->count - inputs->has_base, processes = 0;
	bool windowed = false;
	struct json *json = &page->json;

	for (size_t i = 0; i < files; i++) {
		processes += inputs->files[i].profile.process_count;
		windowed |= (inputs->files[i].profile.header.flags & PROFILE_WINDOWED) != 0;
	}
	json_text(json, "command", page_text(page, inputs->command));
	json_text(json, "base",
		  inputs->has_base ? page_text(page, inputs->files[files].profile.command) : NULL);
	json_integer(json, "startedMs",
		     (int64_t)(inputs->files[0].profile.header.start_epoch_ns / 1000000));
	json_integer(json, "duration", (int64_t)inputs->duration_ns);
	json_integer(json, "files", (int64_t)files);
	json_integer(json, "processes", (int64_t)processes);
	json_boolean(json, "running", inputs->running);
	json_boolean(json, "complete", inputs->complete);
	json_boolean(json, "windowed", windowed);
	json_text(json, "filters", page_text(page, filter_describe(&selection->filter, inputs)));
	write_moment(page, "at", inputs->moments.at, &inputs->files[0]);
	write_moment(page, "since", inputs->moments.since, &inputs->files[inputs->count - 1]);
	json_boolean(json, "byLine", selection->filter.lines);
}

static void write_warnings(struct page *page, const struct inputs *inputs)
{
	json_open_array(&page->json, "warnings");
	for (size_t i = 0; i < MIN_OF(inputs->warning_count, MOST_WARNINGS); i++)
		json_text(&page->json, NULL, page_text(page, inputs->warnings[i].text));
	if (inputs->warning_count > MOST_WARNINGS)
		json_text(&page->json, NULL,
			  string_format(&page->strings, "--top prints these warnings and %zu more",
					inputs->warning_count - MOST_WARNINGS));
	json_close_array(&page->json);
}

static const char *probe_note(const struct listed_probe *probe)
{
	if (probe->refused != NULL)
		return probe->refused;
	if (probe->flags & PROFILE_PROBE_COUNTS_LOOPS)
		return "branches back to its entry count as calls";
	if (probe->inlined == INLINED_SOME)
		return "its inlined copies are not counted";
	if (probe->flags & PROFILE_PROBE_BECAME_TRAP)
		return "a leapfrog until a second thread started";
	return "";
}

static void write_probe(struct page *page, const struct listed_probe *probe)
{
	struct json *json = &page->json;

	json_open_object(json, NULL);
	json_text(json, "name", page_text(page, probe->function));
	json_text(json, "module", page_text(page, probe->module));
	json_integer(json, "hits", probe->hits);
	json_text(json, "role", probe->role);
	json_text(json, "engine", probe->refused != NULL ? "refused" : probe->engine);
	json_text(json, "clauses", page_text(page, probe->clauses));
	json_integer(json, "passedOver", probe->uncounted.passed_over);
	json_text(json, "note", probe_note(probe));
	if (probe->is_timed && probe->times.timed > 0) {
		json_integer(json, "total", probe->times.outermost_ns);
		json_integer(json, "mean", probe->times.total_ns / probe->times.timed);
		json_integer(json, "max", probe->times.max_ns);
	}
	json_close_object(json);
}

/* As many of the busiest as fit, and as many of the refused, which are a reader's other concern. */
static void write_probes(struct page *page, const struct selection *selection)
{
	AUTO(probe_list_deinit) struct probe_list list;
	size_t sizes[2] = {0};

	probe_list_init(&list, selection);
	json_integer(&page->json, "probeCount", (int64_t)list.count);
	json_open_array(&page->json, "probes");
	for (size_t i = 0; i < list.count; i++) {
		size_t *size = &sizes[list.probes[i].refused != NULL];

		if (*size >= PROBE_ROOM_BYTES)
			continue;
		*size += PROBE_BYTES + page_name_size(page, list.probes[i].function);
		write_probe(page, &list.probes[i]);
	}
	json_close_array(&page->json);
}

/* Leaves out any other series in which the filters find nothing. */
static void write_series(struct page *page, const struct selection *chosen,
			 const struct series *series)
{
	AUTO(selection_deinit) struct selection selection = {0};
	struct filter filter = filter_for_series(&chosen->filter, series->name);
	const bool is_chosen = series == chosen->series;

	page->room += is_chosen ? CHOSEN_ROOM_BYTES
				: OTHERS_ROOM_BYTES / (chosen->inputs->series_count - 1);
	filter.wants_heap = series->kind == SERIES_HEAP;
	if (!is_chosen && series->kind != SERIES_HEAP)
		filter.suppressions = NULL;
	if (page_select(&selection, chosen->inputs, filter) &&
	    (is_chosen || selection.stack_count != 0))
		page_write_series(page, &selection, is_chosen ? chosen->metric : METRIC_COUNT);
}

void page_write_data(const struct view_call *call)
{
	const struct selection *chosen = call->selection;
	const struct inputs *inputs = chosen->inputs;
	AUTO(page_deinit) struct page page;

	page_init(&page, call->out);
	json_open_object(&page.json, NULL);
	write_run(&page, chosen);
	write_warnings(&page, inputs);
	write_probes(&page, chosen);
	json_integer(&page.json, "seriesLeftOut",
		     (int64_t)(inputs->series_count - MIN_OF(inputs->series_count, MOST_SERIES)));
	json_open_array(&page.json, "series");
	write_series(&page, chosen, chosen->series);
	for (size_t i = 0; i < MIN_OF(inputs->series_count, MOST_SERIES); i++)
		if (&inputs->series[i] != chosen->series &&
		    (!page_is_of_moment(inputs) ||
		     series_lacks(&inputs->series[i], METRIC_LIVE) == NULL))
			write_series(&page, chosen, &inputs->series[i]);
	json_close_array(&page.json);
	page_write_sources(&page, call);
	page_write_shared(&page);
	json_close_object(&page.json);
}
