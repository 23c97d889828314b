/*
 * Keeps the live bytes of each stack over time, for --growth, --at and --since. It polls the
 * counters that are in the profile anyway, so hits pay nothing. When it has enough moments it keeps
 * every second, so a run of any length takes the same room.
 */
#pragma once

#include "scan/history_stream.h"
#include "scan/own_pages.h"

struct recorded_moment {
	uint64_t ns;
	struct live_stacks live;
};

struct history_recorder {
	const struct profile_file *file;
	struct recorded_moment moments[PROFILE_HISTORY_MOMENTS];
	size_t count;
	struct live_stacks latest; /* at the last poll, with the lowest since the last moment */
	struct profile_live own_rows[OWN_PAGES_PROCESSES]; /* the last measurement */
	size_t own_count;
	uint64_t own_due_ns;
	uint64_t spacing_ns, moment_ns, poll_ns;
	uint64_t cpu_ns, cost_ns; /* this thread's CPU time at the last poll, and that poll's own */
	struct history_stream stream;
	struct map stack_hashes; /* kept for live_stacks_limit, so that each node is read once */
	size_t written;          /* how many of the moments it has */
};

void history_recorder_init(struct history_recorder *recorder, const struct profile_file *file);
void history_recorder_deinit(struct history_recorder *recorder);

/* Polls if it is time to. Returns how many nanoseconds to wait before the next call. */
uint64_t history_recorder_poll(struct history_recorder *recorder);
