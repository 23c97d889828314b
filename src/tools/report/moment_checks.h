/* What --at, --since and the metrics of memory can be asked together with. */
#pragma once

#include "report/budget.h"
#include "report/view.h"

struct moment_question {
	const struct view *view; /* or NULL */
	struct filter *filter;
	struct budget *budgets;
	size_t budget_count;
	bool has_other_files; /* a base, or several to sum */
};

/* Refuses what a moment has no figures for, and sets what --at and --since imply. */
bool moment_options_finish(struct moment_options *moments, const struct moment_question *question,
			   struct error *err);
