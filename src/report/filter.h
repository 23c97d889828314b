/* What to select from the profiles. It owns nothing: copy one and change it to select again. */
#pragma once

#include "names/metric.h"

enum grouping {
	GROUP_NONE,
	GROUP_THREAD,
	GROUP_PROCESS,
	GROUP_PROBE,
};

/* Each text may be NULL. */
struct filter {
	const char *series;                       /* a series' name */
	const char *heap;                         /* the same, but it must be a heap */
	enum metric metric;                       /* METRIC_LIMIT for the series' default */
	const char *probe;                        /* a glob */
	const char *focus, *ignore, *hide, *show; /* regular expressions */
	const char *thread, *process;             /* an id, or a glob for the name */
	const char *suppressions;                 /* a file's path */
	enum grouping by; /* adds a frame such as [thread 12 io] at the root */
	bool lines;       /* each line of a function is a frame of its own */
	bool no_wrappers;
};
