/* Takes what a daemon frees off the leaks of the parent that left those blocks to it. */
#pragma once

#include "format/heap_checks_format.h"
#include "reader/profile.h"

/* What one descendant freed of one of an ancestor's counters. */
struct inherited_frees {
	uint32_t process;
	uint32_t next; /* of the same counters, or NO_INDEX */
	int64_t count, bytes;
	int64_t freed_before_fork;
};

struct inherited_table {
	struct inherited_frees *frees;
	size_t count;
	struct map by_process;  /* (counters, process) */
	struct map by_counters; /* the first */
};

/* `process` is the index of the record's, or NO_INDEX. */
void inheritance_add(struct inherited_table *all, uint32_t process,
		     const struct profile_inherited_frees *record);
void inheritance_deinit(struct inherited_table *inheritance);

/*
 * Lowers the live figures in `values`, which are those of `counters` in `heap`. `freed_bytes` is
 * what their own process freed of them.
 */
void inheritance_apply(const struct inherited_table *all, const struct profile *profile,
		       const struct process_heap *heap, profile_ref counters, int64_t freed_bytes,
		       bool is_sampled, int64_t values[METRIC_LIMIT]);
