/* The figures that a budget such as p99=2ms judges. */
#pragma once

#include "query/selection.h"

struct budget_percentile {
	const char *function;
	int64_t ns, base_ns;
	int64_t worst_ns; /* if every call that has no duration was slower than all others */
	int64_t untimed;
};

/* Fails unless the selection's filters leave one timed function. */
bool budget_find_percentile(const struct selection *selection, enum percentile percentile,
			    struct budget_percentile *found, struct error *err);
