/* The probes of all processes and files, with the equal ones merged; most hits first. */
#pragma once

#include "query/selection.h"

struct listed_probe {
	const char *function;
	const char *module;  /* a base name, or empty */
	const char *engine;  /* "none" if refused, or if it needs no patch */
	const char *role;    /* "func", "calls", "alloc", "free", "cpu", ... */
	const char *heap;    /* or empty */
	const char *refused; /* NULL, or the reason */
	const char *clauses; /* its if=, key= and sum= words, or empty */
	unsigned flags;      /* enum profile_probe_flag */
	enum inlined_copies inlined;
	int64_t hits;
	int64_t sum; /* of sum= */
	struct uncounted_calls uncounted;
	bool is_timed;
	bool is_per_function; /* --calls: filters on stacks do not apply to `latency` */
	/* These leave the base out. */
	struct call_times times;
	int64_t untimed;
	struct histogram latency; /* empty unless it holds all but a few of the timed calls */
	int64_t percentile_ns[PERCENTILES];
	struct histogram base_latency;
};

struct probe_list {
	struct listed_probe *probes;
	size_t count;
};

/* Follows the selection's filters, but lists every series unless the filter names one. */
void probe_list_init(struct probe_list *list, const struct selection *selection);
void probe_list_deinit(struct probe_list *list);

/* Those with a histogram come first, by their total time. */
void probe_list_sort_by_time(struct probe_list *list);

/* "unknown", "no" or "yes". */
const char *inlined_copies_name(enum inlined_copies inlined);
