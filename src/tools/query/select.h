/* Runs a query: applies a filter to the profiles, and builds the selection that views show. */
#pragma once

#include "query/selection.h"

/* Fails, with the reason, on a bad filter or a metric that the data cannot support. */
bool selection_init(struct selection *selection, const struct inputs *inputs,
		    const struct filter *filter, struct error *err);
