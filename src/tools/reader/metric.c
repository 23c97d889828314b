#include "reader/metric.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	enum unit unit;
} metrics[METRIC_LIMIT] = {
	[METRIC_COUNT] = {"count", UNIT_COUNT},
	[METRIC_BYTES] = {"bytes", UNIT_BYTES},
	[METRIC_LIVE_COUNT] = {"live_count", UNIT_COUNT},
	[METRIC_LIVE] = {"live", UNIT_BYTES},
	[METRIC_PEAK] = {"peak", UNIT_BYTES},
	[METRIC_TEMPORARY] = {"temporary", UNIT_COUNT},
	[METRIC_TIME] = {"time", UNIT_NANOSECONDS},
	[METRIC_SAMPLES] = {"samples", UNIT_COUNT},
	[METRIC_LOST] = {"lost", UNIT_BYTES},
	[METRIC_POSSIBLY_LOST] = {"possibly_lost", UNIT_BYTES},
	[METRIC_REACHABLE] = {"reachable", UNIT_BYTES},
	[METRIC_RETAINED] = {"retained", UNIT_BYTES},
	[METRIC_GROWTH] = {"growth", UNIT_BYTES},
};

const char *metric_name(enum metric metric)
{
	return metrics[metric].name;
}

enum unit metric_unit(enum metric metric)
{
	return metrics[metric].unit;
}

enum metric metric_named(const char *name)
{
	enum metric metric = 0;

	while (metric < METRIC_LIMIT && strcasecmp(metrics[metric].name, name) != 0)
		metric++;
	return metric;
}

struct figure figure_count(int64_t count)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%" PRId64, count);
	return figure;
}

struct figure figure_grouped(int64_t count)
{
	const struct figure plain = figure_count(count);
	struct figure figure = {0};
	char *to = figure.text;

	for (const char *from = plain.text; *from != '\0'; from++) {
		const size_t rest = strlen(from + 1);

		*to++ = *from;
		if (*from != '-' && rest > 0 && rest % 3 == 0)
			*to++ = ',';
	}
	return figure;
}

/* Three significant digits, in the largest of `units` (ending with NULL) that leaves at least 1. */
static struct figure scaled(int64_t value, double step, const char *const *units)
{
	double size = (double)value_magnitude(value);
	struct figure figure;
	size_t unit = 0;

	for (; size >= step - 0.5 && units[unit + 1] != NULL; unit++)
		size /= step;
	const int decimals = unit == 0 || size >= 99.95 ? 0 : 1 + (size < 9.995);

	snprintf(figure.text, sizeof(figure.text), "%s%.*f%s", value < 0 ? "-" : "", decimals, size,
		 units[unit]);
	return figure;
}

struct figure figure_bytes(int64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};

	return scaled(bytes, 1024, units);
}

struct figure figure_time(int64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s", NULL};

	return scaled(ns, 1000, units);
}

struct figure figure_of(enum metric metric, int64_t value)
{
	if (metric_unit(metric) == UNIT_COUNT)
		return figure_count(value);
	return metric_unit(metric) == UNIT_BYTES ? figure_bytes(value) : figure_time(value);
}

struct figure figure_percent(int64_t part, int64_t whole)
{
	struct figure figure = {"-"};

	if (whole != 0)
		snprintf(figure.text, sizeof(figure.text), "%.1f%%",
			 100 * (double)part / (double)value_magnitude(whole));
	return figure;
}
