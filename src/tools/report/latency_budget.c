#include "report/latency_budget.h"

#include "query/probe_list.h"

static bool find_only_probe(const struct probe_list *list, const struct listed_probe **only,
			    struct error *err)
{
	*only = NULL;
	for (const struct listed_probe *probe = list->probes;
	     probe != NULL && probe < list->probes + list->count; probe++) {
		if (!probe->is_timed || probe->times.timed + probe->untimed == 0)
			continue;
		if (*only != NULL)
			return fail(
				err,
				"a percentile is one function's, and there are several, such as "
				"%.200s and %.200s: choose one with --probe",
				(*only)->function, probe->function);
		*only = probe;
	}
	if (*only == NULL)
		fail(err, "the filters leave no timed call");
	return *only != NULL;
}

bool budget_find_percentile(const struct selection *selection, enum percentile percentile,
			    struct budget_percentile *found, struct error *err)
{
	AUTO(probe_list_deinit) struct probe_list list = {0};
	const struct listed_probe *probe;

	if (!selection->series->timed)
		return fail(err, "it needs timed calls: record --func or --calls with --time");
	probe_list_init(&list, selection);
	if (!find_only_probe(&list, &probe, err))
		return false;
	if (probe->is_per_function && filter_reads_stacks(&selection->filter))
		return fail(err,
			    "under --calls percentiles do not follow filters on stacks: record "
			    "that function with --func");
	if (probe->latency.total == 0)
		return fail(err,
			    "%.200s has no histogram: no call returned, or the profile was full "
			    "or is from an older trapprof",
			    probe->function);
	if (selection->inputs->has_base && probe->base_latency.total == 0)
		return fail(err, "the base has no histogram for %.200s", probe->function);
	*found = (struct budget_percentile){
		.function = probe->function,
		.ns = probe->percentile_ns[percentile],
		.base_ns = histogram_percentile(&probe->base_latency, percentile, 0),
		.worst_ns = probe->percentile_ns[percentile],
		.untimed = probe->untimed,
	};
	if (probe->untimed > 0)
		found->worst_ns = histogram_percentile(&probe->latency, percentile, probe->untimed);
	return true;
}
