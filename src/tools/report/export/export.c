#include "report/export/export.h"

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
		[METRIC_LOST] = "Lost bytes",
		[METRIC_POSSIBLY_LOST] = "Possibly lost bytes",
		[METRIC_REACHABLE] = "Reachable bytes",
		[METRIC_RETAINED] = "Retained bytes",
		[METRIC_GROWTH] = "Growth",
	};
	static const char *const of_descriptors[METRIC_LIMIT] = {
		[METRIC_COUNT] = "Descriptors opened",
		[METRIC_LIVE_COUNT] = "Descriptors still open",
		[METRIC_PEAK] = "Descriptors open at the peak",
	};

	if (series->holds_descriptors && of_descriptors[metric] != NULL)
		return of_descriptors[metric];
	if (metric == METRIC_BYTES && series->kind == SERIES_CALLS)
		return "Sum";
	if (metric == METRIC_COUNT && series->kind != SERIES_CALLS)
		return series->kind == SERIES_HEAP ? "Allocations" : "Samples";
	return titles[metric];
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
