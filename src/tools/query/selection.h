/*
 * One series after the filters: a tree of named frames, and the stacks that end in it. Equal stacks
 * of all threads, processes and files are merged, and functions are told apart by name alone.
 * With --base, values are differences, and may be negative.
 *
 * Every text is valid UTF-8 with no control character, of any length, and never NULL. A view adds
 * only its own format's escaping.
 */
#pragma once

#include "query/filter.h"
#include "query/inputs.h"
#include "reader/histogram.h"

struct function {
	const char *name;
	const char *symbol; /* mangled; else the name */
	const char *file;   /* empty if unknown */
	const char *module; /* a path, or empty */
	bool is_wrapper;
	bool is_mark;  /* no function: [cut], [thread 12 io] and the like */
	bool is_mixed; /* of SITE_MIXED. Those of one name are told apart by their file's */
};

/* A function; under `lines`, one line of one. Some frames may be in no stack. */
struct frame {
	const char *label; /* the name; under `lines`, "name file:line" */
	const char *file;
	const char *module; /* a path, or empty; without `modules`, that of its first copy */
	uint32_t line;      /* 0 if unknown, and without `lines` */
	uint32_t function;
};

/* Node 0 is the root, and has no frame. A parent's index is lower than its children's. */
#define ROOT_NODE 0U
struct node {
	uint32_t parent;
	uint32_t frame;
	uint32_t first_child, next_sibling; /* ROOT_NODE for none; in no useful order */
};

/* Which frame a view takes as the end of a stack. */
enum stack_end {
	END_AT_FLAT,  /* the frame that is charged: tables, graphs, pprof */
	END_AT_PROBE, /* on through wrappers to the probed function: --folded, flame graphs */
};

struct stack {
	uint32_t end[2]; /* by enum stack_end; never ROOT_NODE */
	uint32_t probe;  /* the probed function; NO_INDEX for a sample */
	uint32_t thread; /* under `threads`; else, or if unknown, NO_INDEX */
	const char *key; /* or NULL. Stacks that differ only in these two end at the same node */
};

/* Ids differ from run to run, so with --base they are 0, and threads go by their names alone. */
struct named_thread {
	const char *name, *process_name;
	uint32_t tid, pid;
};

#define MAX_SLOW_CALLS 100
/* A call that was among its thread's slowest of that function, or the slowest of its stack. */
struct slow_call {
	int64_t ns;
	uint32_t stack;
	bool is_stack_maximum;
	const char *key;    /* or NULL */
	const char *thread; /* such as "[thread 12 io]" */
};

struct suppression {
	const char *pattern;
	int64_t hidden[METRIC_LIMIT];
};

/* One probe of one file, after the filters. */
struct probe_sums {
	int64_t hits;
	int64_t bytes;
	struct call_times times;
	struct histogram latency;
	struct uncounted_calls uncounted;
};

/* An allocator's counters that passed the filters: snapshots and moments name stacks by them. */
struct kept_counters {
	uint32_t file;
	profile_ref counters;
	uint32_t stack;
};

struct selection {
	const struct inputs *inputs;
	struct filter filter;
	const struct series *series; /* its totals are the unfiltered ones, without the base */
	enum metric metric;
	bool estimated;        /* figures per stack come from sampling */
	bool totals_estimated; /* so do the total count and bytes, since stacks were filtered */
	bool narrowed;         /* a filter may have excluded stacks */

	struct function *functions;
	struct frame *frames;
	struct node *nodes;
	struct named_thread *threads;
	size_t thread_count;
	struct stack *stacks; /* a stack's value in any one metric may be 0 */
	uint32_t function_count, frame_count, node_count, stack_count;
	uint32_t max_depth; /* the most frames in a stack */

	/* By metric, then by stack. NULL where series_lacks the metric. */
	int64_t *values[METRIC_LIMIT];
	int64_t *base_values[METRIC_LIMIT]; /* what was subtracted; NULL without --base */
	struct call_times *times;           /* by stack, without the base; NULL without --time */

	int64_t totals[METRIC_LIMIT]; /* after the filters, less the base's */
	int64_t base_totals[METRIC_LIMIT];
	/* What percentages are shares of: the unfiltered total, or that of a change. */
	int64_t whole[METRIC_LIMIT];
	int64_t sizes[SIZE_CLASSES][METRIC_LIMIT]; /* a heap's totals by size class */

	/* The most that the totals lack because a stack, a thread or a free is unknown. */
	int64_t uncertain[METRIC_LIMIT];
	/* What they lack because --hide or --show removed every frame of a stack. */
	int64_t emptied[METRIC_LIMIT];
	struct probe_sums **probe_sums; /* by file, then by probe of any series */
	size_t file_count;
	struct slow_call *slowest; /* slowest first, without the base */
	size_t slowest_count;
	int64_t slowest_floor_ns;      /* private to slow_calls.c */
	struct histogram **histograms; /* private: those in `probe_sums` that hold memory */
	size_t histogram_count;

	struct kept_counters *kept; /* only with a snapshot, lifetimes or METRIC_GROWTH */
	size_t kept_count;

	struct suppression *suppressions;
	size_t suppression_count;
};

void selection_deinit(struct selection *selection);

/*
 * Whether the selection's stacks end where `metric` is charged. Under --calls, a call is charged to
 * its caller and its time to the function itself, so each takes a selection of its own.
 */
bool selection_holds_metric(const struct selection *selection, enum metric metric);

/* Stores the frames from the root down to `node` in `frames[max_depth]`, and returns how many. */
size_t selection_path(const struct selection *selection, uint32_t node, uint32_t *frames);

/* By node: the sum of `values` (a column of the selection) that end there. Free the result. */
int64_t *selection_own_sums(const struct selection *selection, const int64_t *values,
			    enum stack_end end);

/* The same with everything beneath each node. */
int64_t *selection_sums(const struct selection *selection, const int64_t *values,
			enum stack_end end);

/* Whether the stack ends in its probed function: --hide or --show may have removed that. */
static inline bool stack_shows_probe(const struct selection *selection, const struct stack *stack)
{
	const struct node *leaf = &selection->nodes[stack->end[END_AT_PROBE]];

	return selection->frames[leaf->frame].function == stack->probe;
}
