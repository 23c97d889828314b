#include "query/probe_list.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

static bool in_named_series(const struct selection *selection, const struct input *input,
			    const struct probe *probe)
{
	const struct series *series = selection->series;

	if (selection->filter.heap == NULL && selection->filter.series == NULL)
		return true;
	if (probe->series != NO_INDEX)
		return probe->series == input_series(input, series);
	return series->kind == SERIES_HEAP
		       ? strcmp(probe->heap, series->name) == 0
		       : series->kind == SERIES_CALLS && probe->role <= PROFILE_ROLE_CALLS;
}

static struct listed_probe describe(struct string_table *texts, const struct input *input,
				    size_t index)
{
	const struct probe *probe = &input->profile.probes[index];
	const struct named_probe *named = &input->names.probes[index];

	return (struct listed_probe){
		.function = named->frame.name,
		.module = string_intern(texts, basename(named->module)),
		.engine = probe_engine_name(probe->engine),
		.role = probe_role_name(probe->role),
		.heap = string_intern(texts, probe->heap),
		.refused = probe->refused != NULL ? string_intern(texts, probe->refused) : NULL,
		.clauses = string_intern(texts, probe->clauses),
		.is_per_function = probe->role == PROFILE_ROLE_CALLS,
		.inlined = named->inlined,
		.is_timed = probe->series != NO_INDEX && input->profile.series[probe->series].timed,
	};
}

static void add_sums(struct listed_probe *probe, const struct probe_sums *sums, bool is_base)
{
	if (is_base) {
		probe->hits = value_subtract(probe->hits, sums->hits);
		probe->sum = value_subtract(probe->sum, sums->bytes);
		histogram_merge(&probe->base_latency, &sums->latency);
		return;
	}
	probe->hits = value_add(probe->hits, sums->hits);
	probe->sum = value_add(probe->sum, sums->bytes);
	probe->untimed = value_add(probe->untimed, value_subtract(sums->hits, sums->times.timed));
	uncounted_add(&probe->uncounted, sums->uncounted);
	call_times_add(&probe->times, &sums->times);
	histogram_merge(&probe->latency, &sums->latency);
}

static void find_percentiles(struct listed_probe *probe, const struct selection *selection)
{
	const int64_t timed = probe->times.timed;
	const bool follows_filters =
		!probe->is_per_function || !filter_reads_stacks(&selection->filter);

	/* A killed thread may have counted its last call in the times alone. */
	if (timed <= 0 || (!selection->inputs->running &&
			   timed - probe->latency.total > MIN_OF(timed / 2, 16 + timed / 10000)))
		histogram_deinit(&probe->latency);
	for (enum percentile i = 0; i < PERCENTILES && probe->latency.total > 0; i++) {
		const int64_t ns = histogram_percentile(&probe->latency, i, 0);

		probe->percentile_ns[i] = follows_filters ? MAX_OF(MIN_OF(ns, probe->times.max_ns),
								   probe->times.min_ns)
							  : ns;
	}
}

static void add_input(struct probe_list *list, struct map *seen, const struct selection *selection,
		      size_t file)
{
	const struct input *input = &selection->inputs->files[file];
	struct string_table *texts = symbolizer_strings(selection->inputs->symbolizer);

	for (size_t i = 0; i < input->profile.probe_count; i++) {
		const struct probe *probe = &input->profile.probes[i];
		const struct probe_sums *sums = &selection->probe_sums[file][i];

		if (!in_named_series(selection, input, probe) ||
		    !filter_keeps_probe(&selection->filter, input, i))
			continue;
		const struct listed_probe listed = describe(texts, input, i);
		const char *key =
			string_format(texts, "%p %p %s %s %p %p", (const void *)listed.module,
				      (const void *)listed.heap, listed.engine, listed.role,
				      (const void *)listed.refused, (const void *)listed.clauses);
		const uint32_t fresh = (uint32_t)list->count;
		const uint32_t index =
			map_intern(seen, (uintptr_t)listed.function, (uintptr_t)key, fresh);

		if (index >= fresh)
			APPEND(list->probes, list->count) = listed;
		struct listed_probe *merged = &list->probes[index];

		merged->flags |= probe->flags;
		merged->inlined = MAX_OF(merged->inlined, listed.inlined);
		add_sums(merged, sums, input->is_base);
	}
}

static int compare_probes(const void *left, const void *right)
{
	const struct listed_probe *a = left;
	const struct listed_probe *b = right;
	int order = ORDER_OF(value_magnitude(b->hits), value_magnitude(a->hits));

	if (order == 0)
		order = strcmp(a->function, b->function);
	return order != 0 ? order : strcmp(a->module, b->module);
}

void probe_list_init(struct probe_list *list, const struct selection *selection)
{
	AUTO(map_deinit) struct map seen = {0};

	*list = (struct probe_list){0};
	for (size_t i = 0; i < selection->inputs->count; i++)
		add_input(list, &seen, selection, i);
	for (size_t i = 0; i < list->count; i++)
		find_percentiles(&list->probes[i], selection);
	memory_sort(list->probes, list->count, sizeof(struct listed_probe), compare_probes);
}

void probe_list_deinit(struct probe_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		histogram_deinit(&list->probes[i].latency);
		histogram_deinit(&list->probes[i].base_latency);
	}
	free(list->probes);
	*list = (struct probe_list){0};
}

const char *inlined_copies_name(enum inlined_copies inlined)
{
	static const char *const names[] = {
		[INLINED_UNKNOWN] = "unknown", [INLINED_NONE] = "no", [INLINED_SOME] = "yes"};

	return names[inlined];
}

static int compare_total_times(const void *left, const void *right)
{
	const struct listed_probe *a = left;
	const struct listed_probe *b = right;

	if ((a->latency.total > 0) != (b->latency.total > 0))
		return a->latency.total > 0 ? -1 : 1;
	if (a->times.outermost_ns != b->times.outermost_ns)
		return ORDER_OF(b->times.outermost_ns, a->times.outermost_ns);
	return strcmp(a->function, b->function);
}

void probe_list_sort_by_time(struct probe_list *list)
{
	memory_sort(list->probes, list->count, sizeof(*list->probes), compare_total_times);
}
