/* Resident memory by owner, summed over the chosen snapshots of the processes that are selected. */
#pragma once

#include "query/selection.h"
#include "reader/memory_records.h"

/* A function whose blocks pin free memory, or whose mappings are resident. */
struct resident_owner {
	const char *name;
	const char *callers; /* of its heaviest stack, innermost first: "load < main" */
	int64_t bytes;
	int64_t live; /* of a pinner: its own bytes on those pages */
	int64_t heaviest;
};

struct residency {
	int64_t total, parts[RSS_PARTS];
	int64_t untouched, unrecorded, swap, lazy_free, huge;
	size_t process_count;
	bool has_ledger;                          /* else direct mappings are not told apart */
	bool knows_rounding;                      /* else the overhead is an estimate */
	struct resident_owner *pinners, *mappers; /* largest first */
	const char **advice;
	size_t pinner_count, mapper_count, advice_count;
};

/* As in --json. */
const char *rss_part_name(enum rss_part part);

/* Fails if there is no snapshot. Of the filters, only --process applies. */
bool residency_init(struct residency *residency, const struct selection *selection,
		    struct error *err);
void residency_deinit(struct residency *residency);
