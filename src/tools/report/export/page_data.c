#include "report/export/page_data.h"

#include "query/probe_list.h"
#include "query/select.h"
#include "util/terminal.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_TEXT_COLUMNS 1000

const char *page_text(struct page *page, const char *text)
{
	if (strlen(text) <= LONGEST_TEXT_COLUMNS)
		return string_intern(&page->texts, text);
	AUTO(memory_release) char *shortened = terminal_shorten(text, LONGEST_TEXT_COLUMNS);

	return string_intern(&page->texts, shortened);
}

static void write_remarks(struct page *page, const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;
	struct json *json = &page->json;

	json_open_array(json, "remarks");
	for (size_t i = 0; i < inputs->count_count; i++)
		json_text(json, NULL,
			  string_format(&page->texts, "%s: %s", inputs->counts[i].name,
					figure_grouped(inputs->counts[i].value).text));
	for (size_t i = 0; i < selection->suppression_count; i++) {
		const struct suppression *rule = &selection->suppressions[i];

		json_text(
			json, NULL,
			string_format(&page->texts, "leak:%s hid %s", rule->pattern,
				      figure_of(selection->metric, rule->hidden[selection->metric])
					      .text));
	}
	json_close_array(json);
}

static void write_summary(struct page *page, const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;
	const char *filters = filter_describe(&selection->filter, inputs);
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
	json_text(json, "filters", filters);
	write_remarks(page, selection);
	json_open_array(json, "warnings");
	for (size_t i = 0; i < inputs->warning_count; i++)
		json_text(json, NULL, page_text(page, inputs->warnings[i].text));
	json_close_array(json);
}

static const char *probe_remark(const struct listed_probe *probe)
{
	if (probe->flags & PROFILE_PROBE_COUNTS_LOOPS)
		return "branches back to its entry count as calls";
	if (probe->inlined == INLINED_SOME)
		return "its inlined copies are not counted";
	if (probe->flags & PROFILE_PROBE_BECAME_TRAP)
		return "a leapfrog until a second thread started";
	return "";
}

/* Rows of hits, function, module, role, engine, note; if it was timed, total and mean. */
static void write_probes(struct page *page, const struct selection *selection)
{
	AUTO(probe_list_deinit) struct probe_list list;
	struct json *json = &page->json;

	probe_list_init(&list, selection);
	json_open_array(json, "probes");
	for (size_t i = 0; i < list.count; i++) {
		const struct listed_probe *probe = &list.probes[i];

		json_open_array(json, NULL);
		json_integer(json, NULL, probe->hits);
		json_text(json, NULL, page_text(page, probe->function));
		json_text(json, NULL, page_text(page, probe->module));
		json_text(json, NULL, probe->role);
		json_text(json, NULL, probe->refused != NULL ? "refused" : probe->engine);
		json_text(json, NULL,
			  probe->refused != NULL ? probe->refused : probe_remark(probe));
		if (probe->is_timed && probe->times.timed > 0) {
			json_integer(json, NULL, probe->times.outermost_ns);
			json_integer(json, NULL, probe->times.total_ns / probe->times.timed);
		}
		json_close_array(json);
	}
	json_close_array(json);
}

/* Leaves out a series in which the filters find nothing. */
static void write_other_series(struct page *page, const struct selection *chosen,
			       const struct series *series)
{
	struct filter filter = filter_for_series(&chosen->filter, series->name);
	struct selection selection;
	struct error ignored;

	if (series->kind != SERIES_HEAP)
		filter.suppressions = NULL;
	if (!selection_init(&selection, chosen->inputs, &filter, &ignored))
		return;
	if (selection.stack_count != 0)
		page_write_series(page, &selection);
	selection_deinit(&selection);
}

static void write_names(struct page *page)
{
	json_open_array(&page->json, "names");
	for (size_t i = 0; i < page->name_count; i++)
		json_text(&page->json, NULL, page->names[i].name);
	json_close_array(&page->json);
	json_open_array(&page->json, "places");
	for (size_t i = 0; i < page->name_count; i++)
		json_text(&page->json, NULL, page->names[i].place);
	json_close_array(&page->json);
}

void page_write_data(const struct selection *selection, FILE *out)
{
	const struct inputs *inputs = selection->inputs;
	struct page page = {.json = {.out = out}};

	APPEND(page.names, page.name_count) = (struct page_name){"all", ""};
	json_open_object(&page.json, NULL);
	write_summary(&page, selection);
	write_probes(&page, selection);
	json_open_array(&page.json, "series");
	page_write_series(&page, selection);
	for (size_t i = 0; i < inputs->series_count; i++) {
		if (&inputs->series[i] != selection->series)
			write_other_series(&page, selection, &inputs->series[i]);
	}
	json_close_array(&page.json);
	write_names(&page);
	json_close_object(&page.json);
	free(page.names);
	map_deinit(&page.known_names);
	string_table_deinit(&page.texts);
}
