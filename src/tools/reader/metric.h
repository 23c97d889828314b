/* What is measured, and how a figure is written for people. */
#pragma once

#include "base/compiler.h"

enum metric {
	METRIC_COUNT,
	METRIC_BYTES,
	METRIC_LIVE_COUNT,
	METRIC_LIVE, /* bytes */
	METRIC_PEAK, /* bytes */
	METRIC_TEMPORARY,
	METRIC_TIME, /* nanoseconds */
	METRIC_SAMPLES,
	METRIC_LOST, /* bytes, as are the rest; definitely or indirectly */
	METRIC_POSSIBLY_LOST,
	METRIC_REACHABLE,
	METRIC_RETAINED, /* see query/holder_paths.h */
	METRIC_GROWTH,   /* see query/history.h */
	METRIC_LIMIT,    /* how many there are; as a choice, the default */
};

enum unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NANOSECONDS,
};

#define METRIC_NAMES                                                                               \
	"count, bytes, live, live_count, peak, temporary, time, samples, lost, "                   \
	"possibly_lost, reachable, retained and growth"

static inline bool metric_needs_snapshot(enum metric metric)
{
	return metric >= METRIC_LOST && metric <= METRIC_RETAINED;
}

/* Whether it describes a heap at one moment, or between two, and not the whole run. */
static inline bool metric_is_of_moment(enum metric metric)
{
	return metric == METRIC_LIVE || metric == METRIC_LIVE_COUNT ||
	       (metric >= METRIC_LOST && metric <= METRIC_GROWTH);
}

/* As in --metric and --json. */
const char *metric_name(enum metric metric);
enum unit metric_unit(enum metric metric);

/* METRIC_LIMIT if there is none of that name. */
enum metric metric_named(const char *name);

/* Returned by value, for printf("%s", figure_bytes(n).text). Never holds a space. */
struct figure {
	char text[32];
};

struct figure figure_count(int64_t count);   /* 1234567 */
struct figure figure_grouped(int64_t count); /* 1,234,567, for sentences */
struct figure figure_bytes(int64_t bytes);   /* 512B, 1.50MiB */
struct figure figure_time(int64_t ns);       /* 80ns, 1.25ms */
struct figure figure_of(enum metric metric, int64_t value);
struct figure figure_percent(int64_t part, int64_t whole); /* 12.5% */

/* A damaged profile may hold any number: these wrap where plain arithmetic would be undefined. */
static inline int64_t value_add(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t value_subtract(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline uint64_t value_magnitude(int64_t value)
{
	return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}
