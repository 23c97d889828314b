/* --budget: compares a filtered total with a limit. It does not pass if losses make it unsure. */
#pragma once

#include "query/selection.h"

#include <stdio.h>

enum budget_kind {
	BUDGET_TOTAL,   /* peak=64M */
	BUDGET_CHANGE,  /* count=+100, against the base */
	BUDGET_PERCENT, /* bytes=+5%, against the base */
};

struct budget {
	const char *text;
	enum metric metric;
	enum percentile percentile; /* PERCENTILES if it limits the metric's total */
	enum budget_kind kind;
	double amount;
};

bool budget_parse(struct budget *budget, const char *text, struct error *err);

/* Writes the result, with the stacks that exceeded the limit. Fails if it cannot be decided. */
bool budget_check(const struct budget *budget, const struct inputs *inputs,
		  const struct filter *filter, FILE *out, bool *exceeded, struct error *err);
