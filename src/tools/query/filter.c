#include "query/filter.h"

#include "config/pattern.h"
#include "util/xalloc.h"

#include <fnmatch.h>
#include <string.h>

static bool glob_or_equal(const char *glob, const char *name)
{
	return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool id_or_name(const char *wanted, uint32_t id, const char *name)
{
	return wanted == NULL || strcmp(wanted, figure_count(id).text) == 0 ||
	       glob_or_equal(wanted, name);
}

bool filter_keeps_process(const struct filter *filter, const struct process *process)
{
	return id_or_name(filter->process, process_id(process), process->name) ||
	       glob_or_equal(filter->process, process->comm) ||
	       glob_or_equal(filter->process, process->first_name);
}

static bool is_id(const char *wanted)
{
	return wanted != NULL && wanted[strspn(wanted, "0123456789")] == '\0';
}

bool filter_may_miss(const struct filter *filter, const struct profile *profile, uint32_t index)
{
	const struct thread *thread = &profile->threads[index];
	const struct process *process = &profile->processes[thread->process];

	if (!filter_keeps_process(filter, process))
		return process->runs > 1 && is_id(filter->process);
	return filter->thread != NULL && thread->tid == 0 &&
	       (is_id(filter->thread) || strcmp(thread->name, ENDED_THREADS_NAME) == 0 ||
		glob_or_equal(thread->name, filter->thread));
}

bool filter_keeps_thread(const struct filter *filter, const struct thread *thread)
{
	return id_or_name(filter->thread, thread->tid, thread->name);
}

/* The PATTERN that recorded a probe selects it too. */
static bool matches_as_pattern(const char *text, const struct input *input, size_t index)
{
	const struct probe *probe = &input->profile.probes[index];
	AUTO(arena_deinit) struct arena arena = {0};
	struct pattern pattern;
	struct error ignored;

	if (probe->module == NO_INDEX ||
	    (strchr(text, '@') == NULL && !symbol_is_mangled(probe->raw_symbol)) ||
	    !pattern_parse(&pattern, span_of(text), &arena, &ignored))
		return false;
	const struct loaded_file *module = &input->profile.modules[probe->module];

	return (pattern.kind == PATTERN_ADDRESS
			? pattern.address == probe->address
			: pattern_match_symbol(&pattern, probe->raw_symbol) != MATCH_NONE) &&
	       loaded_file_matches(module, &pattern);
}

bool filter_keeps_probe(const struct filter *filter, const struct input *input, size_t probe)
{
	return filter->probe == NULL ||
	       glob_or_equal(filter->probe, input->names.probes[probe].frame.name) ||
	       glob_or_equal(filter->probe, input->profile.probes[probe].raw_symbol) ||
	       matches_as_pattern(filter->probe, input, probe);
}

bool filter_keeps_key(const struct filter *filter, const char *key)
{
	return filter->key == NULL || glob_or_equal(filter->key, key != NULL ? key : NO_KEY_NAME);
}

bool filter_check_keys(const struct series *series, const char *option, struct error *err)
{
	return series->has_keys ||
	       fail(err,
		    "%s needs keys, and %s has none: record with a SPEC such as 'open key=arg2'",
		    option, series->name);
}

bool filter_reads_stacks(const struct filter *filter)
{
	return filter->focus != NULL || filter->ignore != NULL || filter->hide != NULL ||
	       filter->show != NULL || filter->suppressions != NULL;
}

const char *filter_describe(const struct filter *filter, const struct inputs *inputs)
{
	const char *const options[][2] = {
		{"probe", filter->probe},     {"focus", filter->focus},
		{"ignore", filter->ignore},   {"hide", filter->hide},
		{"show", filter->show},       {"thread", filter->thread},
		{"process", filter->process}, {"suppressions", filter->suppressions},
		{"key", filter->key},
	};
	const char *text = "";

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i][1] != NULL)
			text = string_format(symbolizer_strings(inputs->symbolizer), "%s%s--%s=%s",
					     text, *text ? " " : "", options[i][0], options[i][1]);
	return text;
}

struct filter filter_for_series(const struct filter *filter, const char *name)
{
	struct filter other = *filter;

	other.series = name;
	other.heap = NULL;
	other.wants_heap = false;
	other.metric = METRIC_LIMIT;
	return other;
}

/* In that series, or with NULL in any or none. */
static bool keeps_some_probe(const struct filter *filter, const struct inputs *inputs,
			     const struct series *series)
{
	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++) {
		const uint32_t wanted = series != NULL ? input_series(input, series) : NO_INDEX;

		for (size_t i = 0; i < input->profile.probe_count; i++)
			if ((series == NULL ||
			     (wanted != NO_INDEX && input->profile.probes[i].series == wanted)) &&
			    filter_keeps_probe(filter, input, i))
				return true;
	}
	return false;
}

static bool check_matches(const struct filter *filter, const struct inputs *inputs,
			  struct error *err)
{
	bool has_process = filter->process == NULL;
	bool has_thread = filter->thread == NULL;

	for (size_t i = 0; i < inputs->count; i++) {
		const struct profile *profile = &inputs->files[i].profile;

		for (size_t j = 0; j < profile->process_count; j++)
			has_process |= filter_keeps_process(filter, &profile->processes[j]);
		for (size_t j = 0; j < profile->thread_count; j++)
			has_thread |= filter_keeps_thread(filter, &profile->threads[j]);
	}
	if (!has_process)
		return fail(err, "--process=%s matches no pid or name; --by=process lists them",
			    filter->process);
	if (!has_thread)
		return fail(err,
			    "--thread=%s matches no thread's id or name; --by=thread lists them",
			    filter->thread);
	if (filter->probe != NULL && !keeps_some_probe(filter, inputs, NULL))
		return fail(err, "--probe=%s matches no probe; --probes lists them", filter->probe);
	return true;
}

static bool is_allowed(const struct filter *filter, const struct series *series)
{
	if ((filter->heap != NULL || filter->wants_heap) && series->kind != SERIES_HEAP)
		return false;
	return (filter->heap == NULL || strcasecmp(filter->heap, series->name) == 0) &&
	       (filter->series == NULL || strcasecmp(filter->series, series->name) == 0);
}

static bool fail_for_series(const struct filter *filter, const struct inputs *inputs,
			    struct error *err)
{
	struct string_table *texts = symbolizer_strings(inputs->symbolizer);
	const char *recorded = inputs->has_series ? "" : "nothing";

	for (size_t i = 0; inputs->has_series && i < MIN_OF(inputs->series_count, 20); i++)
		recorded = string_format(texts, "%s%s%s%s", recorded, i > 0 ? ", " : "",
					 inputs->series[i].kind == SERIES_HEAP ? "the heap " : "",
					 inputs->series[i].name);
	if (filter->heap != NULL)
		return fail(err, "there is no heap named %s; the profile has %s", filter->heap,
			    recorded);
	if (filter->series != NULL && !filter->wants_heap)
		return fail(err, "there is no series named %s; the profile has %s", filter->series,
			    recorded);
	return fail(
		err,
		"this view needs a heap, and the profile has %s; record with --objects or --alloc",
		recorded);
}

static bool asks_for_keys(const struct filter *filter)
{
	return filter->by == GROUP_KEY || filter->key != NULL || filter->wants_keys;
}

/*
 * A metric picks a kind of series, never another heap: the leaks of malloc are no answer to a
 * question about a collected heap.
 */
static int suitability(const struct filter *filter, const struct inputs *inputs,
		       const struct series *series)
{
	const bool of_heap = metric_is_of_moment(filter->metric) ||
			     (filter->metric >= METRIC_BYTES && filter->metric <= METRIC_TEMPORARY);
	const bool has_metric =
		filter->metric == METRIC_LIMIT ||
		(of_heap && !series->has_sums ? series->kind == SERIES_HEAP
					      : series_lacks(series, filter->metric) == NULL);

	if (!is_allowed(filter, series))
		return 0;
	return 1 + has_metric + (asks_for_keys(filter) && series->has_keys) +
	       2 * (filter->probe != NULL && keeps_some_probe(filter, inputs, series));
}

static bool check_metric(const struct series *series, enum metric metric, const char *whose,
			 struct error *err)
{
	const char *reason = series_lacks(series, metric);

	if (reason == NULL)
		return true;
	return fail(err, "%sthe %s %s has no figures for \"%s\": %s", whose,
		    series->kind == SERIES_HEAP ? "heap" : "series", series->name,
		    metric_name(metric), reason);
}

static bool check_base(const struct input *base, const struct series *series, enum metric metric,
		       struct error *err)
{
	const uint32_t index = input_series(base, series);

	if (index == NO_INDEX)
		return fail(err,
			    "the base %s did not record %s; record both runs with the same options",
			    base->profile.path, series->name);
	return check_metric(&base->profile.series[index], metric, "in the base, ", err);
}

bool filter_choose(const struct filter *filter, const struct inputs *inputs,
		   const struct series **series, enum metric *metric, struct error *err)
{
	int best = 0;

	if (!check_matches(filter, inputs, err))
		return false;
	for (size_t i = 0; i < inputs->series_count; i++) {
		const int score = suitability(filter, inputs, &inputs->series[i]);

		if (score > best) {
			best = score;
			*series = &inputs->series[i];
		}
	}
	if (best == 0)
		return fail_for_series(filter, inputs, err);
	*metric = filter->metric;
	if (*metric == METRIC_LIMIT)
		*metric = (*series)->kind == SERIES_SAMPLES ? METRIC_SAMPLES : METRIC_COUNT;
	if (*metric == METRIC_LIVE && (*series)->holds_descriptors)
		*metric = METRIC_LIVE_COUNT;
	return check_metric(*series, *metric, "", err) &&
	       (filter->key == NULL || filter_check_keys(*series, "--key", err)) &&
	       (!inputs->has_base ||
		check_base(&inputs->files[inputs->count - 1], *series, *metric, err));
}
