/*
 * Reads /tmp/perf-PID.map, in which a JIT lists its code for perf: a row of start, size and name
 * for each piece, the numbers in hex.
 */
#pragma once

#include "reader/profile.h"

#include <stdio.h>

/*
 * The map that this process wrote, or NULL. Anyone can write to /tmp, and pids are reused, so the
 * file's type, owner and time are checked. `refusal` then gets a warning, interned in `strings`.
 * `root` is the process's root directory, or NULL for ours.
 */
FILE *perf_map_open(const struct profile *profile, const struct process *process, const char *root,
		    struct string_table *strings, const char **refusal);

struct perf_map_row {
	uint64_t start, size;
	char *label; /* in the line */
};

/* False for a line that is no row, or that its writer has not finished. */
bool perf_map_parse(char *line, struct perf_map_row *row);

struct code_name {
	const char *name, *file; /* clean */
	uint32_t line;           /* where the function starts */
};

/* Takes V8's labels apart, so that a function's tiers share a name. Others stay as they are. */
struct code_name perf_map_name(const char *label, struct string_table *strings);
