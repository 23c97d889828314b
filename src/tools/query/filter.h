/* What to select from the profiles. It owns nothing: copy one and change it to select again. */
#pragma once

#include "query/inputs.h"

enum grouping {
	GROUP_NONE,
	GROUP_THREAD,
	GROUP_PROCESS,
	GROUP_PROBE,
	GROUP_KEY,
};

/* Each text may be NULL. */
struct filter {
	const char *series;                       /* a series' name */
	const char *heap;                         /* the same, but it must be a heap */
	enum metric metric;                       /* METRIC_LIMIT for the series' default */
	const char *probe, *key;                  /* globs */
	const char *focus, *ignore, *hide, *show; /* regular expressions */
	const char *thread, *process;             /* an id, or a glob for the name */
	const char *suppressions;                 /* a file's path */
	enum grouping by; /* adds a frame such as [thread 12 io] at the root */
	bool lines;       /* each line of a function is a frame of its own */
	bool modules;     /* so is its copy in each module, under the same label */
	bool threads;     /* equal stacks of different threads stay apart */
	bool no_wrappers;
	bool wants_heap; /* pass over series that are no heap */
	bool wants_keys; /* prefer a series that has keys */
};

/* Whether --process, --thread or --probe selects this one. */
bool filter_keeps_process(const struct filter *filter, const struct process *process);
/* Whether merged threads or processes that the filter does not keep may include a wanted one. */
bool filter_may_miss(const struct filter *filter, const struct profile *profile, uint32_t index);

bool filter_keeps_thread(const struct filter *filter, const struct thread *thread);
bool filter_keeps_probe(const struct filter *filter, const struct input *input, size_t probe);

/* Whether --key selects this one. NULL stands for a hit that has no key. */
bool filter_keeps_key(const struct filter *filter, const char *key);

/* Fails, naming `option`, if the series has no keys. */
bool filter_check_keys(const struct series *series, const char *option, struct error *err);

/* Whether it has --focus, --ignore, --hide, --show or --suppressions. */
bool filter_reads_stacks(const struct filter *filter);

/* The filters in force, as on a command line, cleaned; empty if there are none. */
const char *filter_describe(const struct filter *filter, const struct inputs *inputs);

/* The same filter for the default metric of another series. `name` must outlive it. */
struct filter filter_for_series(const struct filter *filter, const char *name);

/* The series that is asked for, or else the best that has the metric and a matching probe. */
bool filter_choose(const struct filter *filter, const struct inputs *inputs,
		   const struct series **series, enum metric *metric, struct error *err);
