/*
 * A profile's snapshots, history and lifetimes, and the moment that its figures are of. By default
 * live figures are those of the end, and lost ones those of each process's last snapshot.
 */
#pragma once

#include "format/memory_format.h"
#include "reader/profile.h"

/* The arrays are a copy, and their indices and offsets are valid. Their refs may be anything. */
struct snapshot {
	struct profile_snapshot head;
	uint32_t process;    /* NO_INDEX only with a failure */
	const char *label;   /* may be empty */
	const char *failure; /* NULL, or why nothing was taken */
	const struct profile_scanned *scanned;
	const struct profile_holder *holders;
	const struct profile_held *held;
	const struct profile_live *live;
	const char *raw_texts;
	void *copy;
	bool is_chosen; /* its blocks are in the figures of the chosen moment */
};

/* The live bytes of the processes that were running. */
struct history_moment {
	uint64_t ns;
	struct profile_live *rows;
	size_t count;
};

/* What the chosen moment says of one set of counters. */
struct counters_at_moment {
	struct profile_scanned classes; /* only `bytes` and `blocks` */
	int64_t live, live_count;
};

enum moment_kind {
	MOMENT_END,
	MOMENT_POLLED, /* one of the history, or the start */
	MOMENT_SNAPSHOT,
};

struct chosen_moment {
	enum moment_kind kind;
	bool is_asked;                     /* by --at or --since */
	uint64_t ns;                       /* unless it is the end */
	const char *label;                 /* may be empty */
	const struct snapshot **snapshots; /* by process; NULL where it has none */
	bool *is_left_out;                 /* by process; or NULL */
	size_t snapshot_count;             /* how many processes have one */
	struct counters_at_moment *figures;
	struct profile_live *rests;
	size_t figure_count, rest_count;
	struct map by_counters;
};

struct memory_records {
	struct snapshot *snapshots;     /* in the order of the file */
	struct history_moment *history; /* in order of time */
	struct profile_lifetimes *lifetimes;
	size_t snapshot_count, history_count, lifetime_count;
	bool *is_measured; /* by process: whether own_rss.h could correct its timelines */
	struct chosen_moment moment;
};

/* The growth test needs this many. */
#define LEAST_MOMENTS 8

/* The first frames of the stack of a set of allocation counters. */
struct counters_origin {
	uint32_t node, probe;
	uint32_t process; /* or NO_INDEX */
};

/* False if the ref is of no such counters. */
bool profile_counters_origin(const struct profile *profile, profile_ref counters,
			     struct counters_origin *origin);

/* What the chosen snapshot of the counters' own process found, or NULL. */
const struct profile_scanned *profile_scanned(const struct profile *profile, profile_ref counters);

/* ---- For the reader itself ---- */

void memory_records_read(struct profile *profile);
void memory_records_free(struct memory_records *records);

/* Sets the figures of an allocator's entry that depend on the moment. */
void moment_fill_entry(const struct profile *profile, struct entry *entry);

/* The entries for the stacks that the moment keeps only as a sum. `number` counts from 0. */
bool moment_rest_entry(const struct profile *profile, size_t number, struct entry *entry);
