#include "report/moment_checks.h"

#include <string.h>

static bool check_metric(const char *option, enum metric metric, struct error *err)
{
	return metric_is_of_moment(metric) ||
	       fail(err,
		    "--%s has no figures for \"%s\", which is of the whole run; a moment has live, "
		    "live_count and growth, and a snapshot also lost, reachable and retained",
		    option, metric_name(metric));
}

static bool check_view(const char *option, const struct view *view, struct error *err)
{
	static const char *const of_whole_run[] = {"timeline", "watch", "latency", "probes"};

	for (size_t i = 0; view != NULL && i < COUNT_OF(of_whole_run); i++)
		if (strcmp(view->name, of_whole_run[i]) == 0)
			return fail(err, "--%s shows the whole run; leave out --%s", view->name,
				    option);
	return true;
}

/* Live bytes are kept by stack alone. A snapshot's classes keep threads and sizes apart. */
static bool check_detail(const struct moment_question *question, enum metric metric,
			 bool has_moment, struct error *err)
{
	const struct filter *filter = question->filter;
	const bool by_size = question->view != NULL && strcmp(question->view->name, "sizes") == 0;

	if (metric == METRIC_RETAINED && filter->by != GROUP_NONE)
		return fail(err, "holders cannot be grouped; leave out --by, or use --process");
	if ((metric == METRIC_GROWTH || (has_moment && !metric_needs_snapshot(metric))) &&
	    (filter->thread != NULL || filter->by == GROUP_THREAD || by_size))
		return fail(err,
			    "live bytes over time are kept by stack, not by thread or size; leave "
			    "out --thread, --by=thread and --sizes");
	return true;
}

bool moment_options_finish(struct moment_options *moments, const struct moment_question *question,
			   struct error *err)
{
	const char *option = moments->since != NULL ? "since" : "at";
	const bool has_moment = moments->at != NULL || moments->since != NULL;
	struct filter *filter = question->filter;

	if (moments->since != NULL && question->has_other_files)
		return fail(err,
			    "--since compares one run with itself; name one file, and no --base");
	if (has_moment && filter->metric == METRIC_LIMIT)
		filter->metric = METRIC_LIVE;
	if (has_moment &&
	    !(check_view(option, question->view, err) && check_metric(option, filter->metric, err)))
		return false;
	moments->need_snapshot =
		metric_needs_snapshot(filter->metric) ||
		(question->view != NULL && (question->view->flags & VIEW_SNAPSHOT));
	for (size_t i = 0; i < question->budget_count; i++) {
		struct budget *budget = &question->budgets[i];

		if ((has_moment && !check_metric(option, budget->metric, err)) ||
		    !check_detail(question, budget->metric, has_moment, err))
			return false;
		moments->need_snapshot |= metric_needs_snapshot(budget->metric);
		/* The figure is then a change, so live=1M means what live=+1M does. */
		if (moments->since != NULL && budget->kind == BUDGET_TOTAL)
			budget->kind = BUDGET_CHANGE;
	}
	return question->view == NULL || check_detail(question, filter->metric, has_moment, err);
}
