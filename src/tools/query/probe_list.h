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
	unsigned flags;      /* enum profile_probe_flag */
	enum inlined_copies inlined;
	int64_t hits;
	bool is_timed;
	struct call_times times;
};

struct probe_list {
	struct listed_probe *probes;
	size_t count;
};

/* Follows the selection's filters, but lists every series unless the filter names one. */
void probe_list_init(struct probe_list *list, const struct selection *selection);
void probe_list_deinit(struct probe_list *list);

/* "unknown", "no" or "yes". */
const char *inlined_copies_name(enum inlined_copies inlined);
