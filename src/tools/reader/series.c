/* Sorts probes into series, and sums their totals. */
#include "config/heap_names.h"
#include "reader/profile_index.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

static int preference(const struct series *series)
{
	static const char *const order[] = {"ruby", "malloc", "go",        "cpu",
					    "wall", "manual", MAPPING_HEAP};

	if (series->kind == SERIES_CALLS)
		return 1;
	for (size_t i = 0; i < COUNT_OF(order); i++)
		if (strcmp(series->name, order[i]) == 0)
			return 2 + (int)i;
	return 0;
}

int series_compare(const void *left, const void *right)
{
	const struct series *a = left;
	const struct series *b = right;

	if (preference(a) != preference(b))
		return preference(a) - preference(b);
	return a->kind != b->kind ? ORDER_OF(a->kind, b->kind) : strcmp(a->name, b->name);
}

/* Manual samples join a timer's, if there is one. */
static const char *manual_series(const struct options *options)
{
	if (options->cpu)
		return "cpu";
	return options->wall ? "wall" : "manual";
}

/* The name is NULL if the probe has no series. */
static struct series series_of(const struct profile *profile, const struct probe *probe)
{
	if (probe->refused != NULL || probe->role == PROFILE_ROLE_WINDOW)
		return (struct series){0};
	if (probe->role <= PROFILE_ROLE_CALLS)
		return (struct series){.kind = SERIES_CALLS, .name = "calls"};
	if (!probe_is_sampler(probe))
		return (struct series){.kind = SERIES_HEAP, .name = probe->heap};
	if (probe->role == PROFILE_ROLE_MANUAL)
		return (struct series){.kind = SERIES_SAMPLES,
				       .name = manual_series(&profile->options)};
	return (struct series){.kind = SERIES_SAMPLES,
			       .name = probe->role == PROFILE_ROLE_CPU ? "cpu" : "wall"};
}

static struct series *find_series(const struct profile *profile, struct series key)
{
	if (key.name == NULL || profile->series_count == 0)
		return NULL;
	return bsearch(&key, profile->series, profile->series_count, sizeof(key), series_compare);
}

static void describe_by_probe(const struct profile *profile, struct series *series,
			      const struct probe *probe)
{
	series->estimated |= (probe->flags & PROFILE_PROBE_SAMPLED) != 0;
	series->collected |= (probe->flags & PROFILE_PROBE_HEAP_COLLECTED) != 0;
	series->has_keys |= (probe->flags & PROFILE_PROBE_KEYED) != 0;
	series->has_sums |= (probe->flags & PROFILE_PROBE_SUMS) != 0;
	series->every_function |= probe->role == PROFILE_ROLE_CALLS;
	series->timed |= series->kind == SERIES_CALLS && (profile->header.flags & PROFILE_TIMED);
	series->has_free |=
		probe->role >= PROFILE_ROLE_REALLOC && probe->role <= PROFILE_ROLE_RESET;
	if (probe->role == PROFILE_ROLE_CPU || probe->role == PROFILE_ROLE_WALL)
		series->period_ns = probe->address;
}

static void describe_by_heap(const struct profile *profile, const struct process_heap *heap)
{
	struct series *series =
		find_series(profile, (struct series){.kind = SERIES_HEAP, .name = heap->name});

	if (series == NULL)
		return;
	series->processes++;
	series->peak_slack += heap->record.peak_slack;
	series->live_void |= (heap->record.flags & PROFILE_HEAP_LIVE_VOID) != 0;
}

void series_find(struct profile *profile)
{
	AUTO(map_deinit) struct map seen = {0};

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct series series = series_of(profile, &profile->probes[i]);
		const uint32_t fresh = (uint32_t)profile->series_count;

		if (series.name != NULL &&
		    map_intern(&seen, series.kind,
			       (uintptr_t)string_intern(&profile->texts, series.name),
			       fresh) == fresh)
			APPEND(profile->series, profile->series_count) = series;
	}
	memory_sort(profile->series, profile->series_count, sizeof(struct series), series_compare);
	for (size_t i = 0; i < profile->probe_count; i++) {
		struct probe *probe = &profile->probes[i];
		struct series *series = find_series(profile, series_of(profile, probe));

		if (series != NULL) {
			probe->series = (uint32_t)(series - profile->series);
			describe_by_probe(profile, series, probe);
		}
	}
	for (size_t i = 0; i < profile->heap_count; i++)
		describe_by_heap(profile, &profile->heaps[i]);
	for (size_t i = 0; i < profile->options.heap_count; i++) {
		const struct heap_options *heap = &profile->options.heaps[i];
		struct series *series = find_series(
			profile, (struct series){.kind = SERIES_HEAP, .name = heap->name});

		if (series != NULL)
			series->holds_descriptors = heap->holds_descriptors;
	}
}

static void count_stack_loss(struct stack_losses *losses, enum stack_top top,
			     const struct entry *entry)
{
	int64_t *const hits[TOP_LIMIT] = {
		[TOP_CUT] = &losses->cut,
		[TOP_BROKEN] = &losses->broken,
		[TOP_INTERRUPTED] = &losses->interrupted,
		[TOP_DROPPED] = &losses->dropped,
	};
	const int64_t bytes = entry->values[METRIC_BYTES];

	/* By METRIC_COUNT, as the views do: a free has no stack to lose. */
	if (hits[top] != NULL)
		*hits[top] = value_add(*hits[top], entry->values[METRIC_COUNT]);
	if (top == TOP_DROPPED)
		losses->dropped_bytes = value_add(losses->dropped_bytes, bytes);
	else if (top == TOP_INTERRUPTED)
		losses->interrupted_bytes = value_add(losses->interrupted_bytes, bytes);
}

static void count_special_key(struct profile *profile, const struct entry *entry)
{
	if (entry->key < FIRST_RECORDED_KEY)
		profile->special_key_hits[entry->key] =
			value_add(profile->special_key_hits[entry->key], entry->hits);
}

void series_sum(struct profile *profile)
{
	struct entry_cursor cursor = {0};
	struct entry entry;

	while (profile_next_entry(profile, &cursor, &entry)) {
		struct probe *probe = &profile->probes[entry.probe];

		if (!entry.is_estimate)
			probe->hits = value_add(probe->hits, entry.hits);
		if (!entry.is_exact_total)
			probe->stacked_hits = value_add(probe->stacked_hits, entry.hits);
		count_special_key(profile, &entry);
		if (probe->series == NO_INDEX)
			continue;
		struct series *series = &profile->series[probe->series];

		entry_add_to_totals(&entry, series->totals);
		count_stack_loss(&series->losses, profile->index->tops[entry.node], &entry);
		if (entry.values[METRIC_LIVE] < 0)
			series->impossible = "a stack has freed more bytes than it allocated";
		series->has_keys |= entry.key != NO_INDEX;
		/* A free that declines is no allocation passed over. */
		if (entry.is_uncounted && (series->kind != SERIES_HEAP || probe_allocates(probe)))
			uncounted_add(&series->uncounted, entry.uncounted);
		if (series->timed && !entry.is_exact_total)
			series->untimed = value_add(series->untimed,
						    value_subtract(entry.hits, entry.times.timed));
	}
	profile->index->damaged += cursor.damaged;
}

static const char *moment_lacks(const struct series *series, enum metric metric)
{
	if (metric == METRIC_GROWTH && !series->has_history)
		return "too few moments were recorded: the program must run under the trapprof "
		       "command for a second or so, and longer if its profile is large";
	if (!metric_needs_snapshot(metric))
		return NULL;
	if (!series->is_scannable)
		return "a snapshot searches only for the blocks of malloc and of allocators with a "
		       "SPEC";
	return series->has_snapshot ? NULL : NO_SNAPSHOT_TEXT;
}

static const char *heap_lacks(const struct series *series, enum metric metric)
{
	if (metric == METRIC_COUNT || metric == METRIC_BYTES)
		return NULL;
	if (metric == METRIC_TIME || metric == METRIC_SAMPLES)
		return "allocations are not timed or sampled by a timer";
	if (series->collected)
		return "it is collected: its blocks die without a call, so frees are not seen";
	if (!series->has_free)
		return "no free function was probed; name one with --free";
	return series->live_void ? "its blocks were moved unseen, as by a compacting collector"
				 : moment_lacks(series, metric);
}

const char *series_lacks(const struct series *series, enum metric metric)
{
	if (series->kind == SERIES_HEAP)
		return heap_lacks(series, metric);
	switch (metric) {
	case METRIC_COUNT:
		return NULL;
	case METRIC_BYTES:
		return series->has_sums
			       ? NULL
			       : "only a heap has that, or a --func with sum=; record with "
				 "--objects or --alloc";
	case METRIC_TIME:
		if (series->kind == SERIES_SAMPLES)
			return series->period_ns != 0 ? NULL : "manual samples stand for no time";
		return series->timed ? NULL : "the calls were not timed; record with --time";
	case METRIC_SAMPLES:
		return series->kind == SERIES_SAMPLES
			       ? NULL
			       : "calls are counted, not sampled; record with --cpu or --wall";
	default:
		return "only a heap has that; record with --objects or --alloc";
	}
}

const char *series_noun(const struct series *series)
{
	if (series->kind == SERIES_HEAP)
		return series->holds_descriptors ? "descriptors" : "allocations";
	return series->kind == SERIES_CALLS ? "calls" : "samples";
}

static char *describe_totals(const struct series *series)
{
	const int64_t *totals = series->totals;
	const char *noun = series_noun(series);
	const char *about = series->estimated ? "~" : "";
	AUTO(memory_release)
	char *count = memory_format("%s %.*s", figure_grouped(totals[METRIC_COUNT]).text,
				    (int)strlen(noun) - (totals[METRIC_COUNT] == 1), noun);

	if (series->impossible != NULL)
		return memory_format("no figures, since %s", series->impossible);
	if (series->unsampled > 0)
		return memory_format("%s, %s, and %s more unsampled", count,
				     figure_time(totals[METRIC_TIME]).text,
				     figure_grouped(series->unsampled).text);
	if (series_lacks(series, METRIC_TIME) == NULL)
		return memory_format("%s, %s%s", count, about,
				     figure_time(totals[METRIC_TIME]).text);
	if (series->kind != SERIES_HEAP)
		return memory_format("%s", count);
	if (series->holds_descriptors && series_lacks(series, METRIC_LIVE) == NULL)
		return memory_format("%s, peak %s%s%s, %s%s still open", count, about,
				     figure_grouped(totals[METRIC_PEAK]).text,
				     series->processes > 1 ? " (summed)" : "", about,
				     figure_grouped(totals[METRIC_LIVE_COUNT]).text);
	if (series_lacks(series, METRIC_LIVE) != NULL)
		return memory_format("%s, %s", count, figure_bytes(totals[METRIC_BYTES]).text);
	return memory_format("%s, %s, peak %s%s%s, live %s%s", count,
			     figure_bytes(totals[METRIC_BYTES]).text, about,
			     figure_bytes(totals[METRIC_PEAK]).text,
			     series->processes > 1 ? " (summed)" : "", about,
			     figure_bytes(totals[METRIC_LIVE]).text);
}

char *series_describe(const struct series *series)
{
	const int64_t passed_over = series->uncounted.passed_over;
	AUTO(memory_release) char *totals = describe_totals(series);
	AUTO(memory_release)
	char *sum = memory_format(", sum %s", figure_bytes(series->totals[METRIC_BYTES]).text);
	AUTO(memory_release)
	char *others = memory_format("; if= passed over %s", figure_grouped(passed_over).text);

	/* For descriptors those are the calls that open none, such as most of fcntl's. */
	return memory_format("%s%s%s", totals, series->has_sums ? sum : "",
			     passed_over != 0 && !series->holds_descriptors ? others : "");
}
