/* --json: the figures for scripts. docs/reports.md lists the fields. */
#include "query/callee_totals.h"
#include "query/probe_list.h"
#include "query/table.h"
#include "report/export/json.h"
#include "report/export/json_calls.h"
#include "report/export/json_memory.h"
#include "report/view.h"
#include "util/xalloc.h"

#include <string.h>

#define SCHEMA 1

/* Zero would say that a heap whose frees were not seen has no leak. */
static void write_values(struct json *json, const char *key, const struct series *series,
			 const int64_t values[METRIC_LIMIT], bool has_growth)
{
	json_open_object(json, key);
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (metric >= METRIC_LOST && (series_lacks(series, metric) != NULL ||
					      (metric == METRIC_GROWTH && !has_growth)))
			continue;
		if (series->kind == SERIES_HEAP && metric <= METRIC_TEMPORARY &&
		    series_lacks(series, metric) != NULL)
			json_text(json, metric_name(metric), NULL);
		else
			json_integer(json, metric_name(metric), values[metric]);
	}
	json_close_object(json);
}

static void write_times(struct json *json, const struct call_times *times)
{
	json_integer(json, "timed", times->timed);
	json_integer(json, "total_ns", times->outermost_ns);
	json_integer(json, "self_ns", times->self_ns);
	json_integer(json, "min_ns", times->min_ns);
	json_integer(json, "mean_ns", times->timed > 0 ? times->total_ns / times->timed : 0);
	json_integer(json, "max_ns", times->max_ns);
}

static void write_function(struct json *json, const struct selection *selection, struct row row,
			   const struct callee_totals *called)
{
	const struct frame *frame = &selection->frames[row.frame];
	const struct function *function = &selection->functions[frame->function];

	json_open_object(json, NULL);
	json_text(json, "name", function->name);
	json_text(json, "file", selection->filter.lines ? frame->file : function->file);
	if (selection->filter.lines)
		json_integer(json, "line", frame->line);
	json_text(json, "module", basename(function->module));
	json_integer(json, "flat", row.flat);
	json_integer(json, "cum", row.cum);
	if (called != NULL)
		json_integer(json, "called", called[row.frame].count);
	if (called != NULL && selection->times != NULL)
		write_times(json, &called[row.frame].times);
	json_close_object(json);
}

static void write_functions(struct json *json, const struct view_call *call)
{
	const struct selection *selection = call->selection;
	AUTO(memory_release)
	struct callee_totals *called = selection->series->every_function
					       ? callee_totals_by_frame(selection, ROOT_NODE)
					       : NULL;
	AUTO(table_deinit) struct table table = {0};

	table_init(&table, selection,
		   (struct table_request){.metric = selection->metric,
					  .end = END_AT_FLAT,
					  .by_cum = call->settings.cum});
	json_open_array(json, "functions");
	for (size_t i = 0; i < table.row_count; i++)
		write_function(json, selection, table.rows[i], called);
	for (uint32_t frame = 0; called != NULL && frame < selection->frame_count; frame++)
		if (table.row_of[frame] == NO_INDEX && called[frame].count != 0)
			write_function(json, selection, (struct row){.frame = frame}, called);
	json_close_array(json);
}

static void write_probes(struct json *json, const struct selection *selection)
{
	AUTO(probe_list_deinit) struct probe_list list = {0};

	probe_list_init(&list, selection);
	json_open_array(json, "probes");
	for (size_t i = 0; i < list.count; i++) {
		const struct listed_probe *probe = &list.probes[i];

		json_open_object(json, NULL);
		json_text(json, "function", probe->function);
		json_text(json, "module", probe->module);
		json_text(json, "engine", probe->engine);
		json_text(json, "role", probe->role);
		json_text(json, "heap", probe->heap[0] != '\0' ? probe->heap : NULL);
		json_integer(json, "hits", probe->hits);
		json_text(json, "refused", probe->refused);
		json_text(json, "inlined", inlined_copies_name(probe->inlined));
		json_boolean(json, "counts_loops", probe->flags & PROFILE_PROBE_COUNTS_LOOPS);
		if (probe->is_timed)
			write_times(json, &probe->times);
		json_write_probe_details(json, probe);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_series(struct json *json, const struct inputs *inputs)
{
	json_open_array(json, "heaps");
	for (size_t i = 0; i < inputs->series_count; i++)
		if (inputs->series[i].kind == SERIES_HEAP)
			json_text(json, NULL, inputs->series[i].name);
	json_close_array(json);
	json_open_object(json, "recorded");
	for (size_t i = 0; inputs->has_series && i < inputs->series_count; i++)
		write_values(json, inputs->series[i].name, &inputs->series[i],
			     inputs->series[i].totals, false);
	json_close_object(json);
}

static void write_losses(struct json *json, const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;

	json_open_object(json, "losses");
	json_integer(json, "dropped", inputs->dropped);
	json_integer(json, "cut_stacks", inputs->cut_stacks);
	json_integer(json, "broken_stacks", inputs->broken_stacks);
	json_integer(json, "interrupted", inputs->interrupted);
	json_integer(json, "untimed", selection->series->untimed);
	json_integer(json, "unsampled", selection->series->unsampled);
	json_integer(json, "peak_slack", (int64_t)selection->series->peak_slack);
	json_close_object(json);
	json_open_array(json, "warnings");
	for (size_t i = 0; i < inputs->warning_count; i++)
		json_text(json, NULL, inputs->warnings[i].text);
	json_close_array(json);
}

static void write_extras(struct json *json, const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;

	json_open_object(json, "counters");
	for (size_t i = 0; i < inputs->count_count; i++)
		json_integer(json, inputs->counts[i].name, inputs->counts[i].value);
	json_close_object(json);
	json_open_array(json, "suppressions");
	for (size_t i = 0; i < selection->suppression_count; i++) {
		json_open_object(json, NULL);
		json_text(json, "pattern", selection->suppressions[i].pattern);
		write_values(json, "hidden", selection->series, selection->suppressions[i].hidden,
			     false);
		json_close_object(json);
	}
	json_close_array(json);
}

static bool write_json(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	struct json json = {.out = call->out};

	(void)err;
	json_open_object(&json, NULL);
	json_integer(&json, "schema", SCHEMA);
	json_text(&json, "command", call->inputs->command);
	json_integer(&json, "duration_ns", (int64_t)call->inputs->duration_ns);
	json_boolean(&json, "complete", call->inputs->complete);
	json_boolean(&json, "since_attach", call->inputs->is_attached);
	json_boolean(&json, "estimated", selection->estimated);
	json_text(&json, "series", selection->series->name);
	json_text(&json, "metric", metric_name(selection->metric));
	write_values(&json, "totals", selection->series, selection->totals,
		     selection->metric == METRIC_GROWTH);
	if (call->inputs->has_base)
		write_values(&json, "base_totals", selection->series, selection->base_totals,
			     selection->metric == METRIC_GROWTH);
	write_series(&json, call->inputs);
	write_functions(&json, call);
	write_probes(&json, selection);
	json_write_keys(&json, selection);
	json_write_slowest(&json, selection);
	write_extras(&json, selection);
	json_scan(&json, "scan", selection);
	json_rss(&json, "rss", "rss_detail", selection);
	json_lifetimes(&json, "lifetimes", selection);
	if (selection->metric == METRIC_GROWTH)
		json_history(&json, "history", selection, SIZE_MAX);
	json_moments(&json, selection);
	write_losses(&json, selection);
	json_close_object(&json);
	putc('\n', call->out);
	return true;
}

const struct view json_view = {.name = "json", .flags = VIEW_WARNS, .write = write_json};
