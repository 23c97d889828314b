#include "report/export/export.h"

#include "names/memory.h"

#include <stdlib.h>

extern const struct view peek_view, list_view, sizes_view, timeline_view, watch_view;

const struct view *const export_views[] = {
	&peek_view, &list_view,  &sizes_view,     &timeline_view,   &watch_view,
	&html_view, &dot_view,   &svg_view,       &pdf_view,        &png_view,
	&gif_view,  &pprof_view, &callgrind_view, &speedscope_view, NULL,
};

const char *export_metric_title(const struct series *series, enum metric metric)
{
	static const char *const titles[METRIC_LIMIT] = {
		[METRIC_COUNT] = "Calls",
		[METRIC_BYTES] = "Bytes allocated",
		[METRIC_LIVE_COUNT] = "Live blocks",
		[METRIC_LIVE] = "Live bytes",
		[METRIC_PEAK] = "Bytes at the peak",
		[METRIC_TEMPORARY] = "Temporary allocations",
		[METRIC_TIME] = "Time",
		[METRIC_SAMPLES] = "Samples",
	};

	if (metric == METRIC_COUNT && series->kind != SERIES_CALLS)
		return series->kind == SERIES_HEAP ? "Allocations" : "Samples";
	return titles[metric];
}

bool export_holds_metric(const struct selection *selection, enum metric metric)
{
	return selection->values[metric] != NULL &&
	       (!selection->series->every_function || metric == selection->metric);
}

const char *export_unit_name(enum metric metric)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "count",
		[UNIT_BYTES] = "bytes",
		[UNIT_NANOSECONDS] = "nanoseconds",
	};

	return names[metric_unit(metric)];
}

char *export_filters(const struct filter *filter)
{
	const char *const options[][2] = {
		{"probe", filter->probe},     {"focus", filter->focus},
		{"ignore", filter->ignore},   {"hide", filter->hide},
		{"show", filter->show},       {"thread", filter->thread},
		{"process", filter->process}, {"suppressions", filter->suppressions},
	};
	struct pool pool = {0};
	const char *text = "";

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (options[i][1] != NULL)
			text = pool_format(&pool, "%s%s--%s=%s", text, *text ? " " : "",
					   options[i][0], options[i][1]);
	}
	char *copy = memory_format("%s", text);
	pool_deinit(&pool);
	return copy;
}
