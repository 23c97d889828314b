#include "query/inputs.h"

#include "reader/moment_choice.h"
#include "symbolize/code_checks.h"
#include "util/progress.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define MAX_UNMATCHED 10

uint32_t input_series(const struct input *input, const struct series *series)
{
	const struct profile *profile = &input->profile;
	const struct series *found =
		profile->series_count == 0 ? NULL
					   : bsearch(series, profile->series, profile->series_count,
						     sizeof(*series), series_compare);

	return found != NULL ? (uint32_t)(found - profile->series) : NO_INDEX;
}

static void merge_series(struct series *sum, const struct series *series)
{
	sum->estimated |= series->estimated;
	sum->every_function |= series->every_function;
	sum->has_keys |= series->has_keys;
	sum->has_sums |= series->has_sums;
	uncounted_add(&sum->uncounted, series->uncounted);
	sum->timed &= series->timed;
	sum->has_free &= series->has_free;
	sum->collected |= series->collected;
	sum->live_void |= series->live_void;
	sum->has_snapshot |= series->has_snapshot;
	sum->has_history &= series->has_history;
	sum->processes += series->processes;
	sum->peak_slack += series->peak_slack;
	sum->untimed = value_add(sum->untimed, series->untimed);
	sum->unsampled = value_add(sum->unsampled, series->unsampled);
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		sum->totals[metric] = value_add(sum->totals[metric], series->totals[metric]);
}

static void sum_series(struct inputs *inputs)
{
	AUTO(map_deinit) struct map seen = {0};

	for (size_t i = 0; i < inputs->count - inputs->has_base; i++) {
		const struct profile *profile = &inputs->files[i].profile;

		for (size_t j = 0; j < profile->series_count; j++) {
			struct series series = profile->series[j];
			const uint32_t fresh = (uint32_t)inputs->series_count;

			series.name =
				string_intern(symbolizer_strings(inputs->symbolizer), series.name);
			const uint32_t index =
				map_intern(&seen, series.kind, (uintptr_t)series.name, fresh);

			if (index >= fresh)
				APPEND(inputs->series, inputs->series_count) = series;
			else
				merge_series(&inputs->series[index], &series);
		}
	}
	memory_sort(inputs->series, inputs->series_count, sizeof(struct series), series_compare);
	inputs->has_series = inputs->series_count > 0;
	if (!inputs->has_series)
		APPEND(inputs->series, inputs->series_count) =
			(struct series){.kind = SERIES_CALLS, .name = "calls"};
}

static void add_warning(struct inputs *inputs, struct map *seen, const struct input *input,
			enum profile_note_kind kind, const char *text)
{
	struct string_table *texts = symbolizer_strings(inputs->symbolizer);
	const uint32_t fresh = (uint32_t)inputs->warning_count;

	text = inputs->count > 1 && inputs->moments.since == NULL
		       ? string_format(texts, "%s: %s", input->profile.path, text)
		       : string_intern(texts, text);
	if (map_intern(seen, (uintptr_t)text, 0, fresh) == fresh)
		APPEND(inputs->warnings, inputs->warning_count) = (struct note){kind, text};
}

static void collect_warnings(struct inputs *inputs)
{
	AUTO(map_deinit) struct map seen = {0};

	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++) {
		for (size_t i = 0; i < input->profile.note_count; i++)
			if (input->profile.notes[i].kind != PROFILE_NOTE_HINT)
				add_warning(inputs, &seen, input, input->profile.notes[i].kind,
					    input->profile.notes[i].text);
		for (size_t i = 0; i < input->names.warning_count; i++)
			add_warning(inputs, &seen, input, PROFILE_NOTE_WARNING,
				    input->names.warnings[i]);
		if (input->profile.series_count == 0)
			add_warning(inputs, &seen, input, PROFILE_NOTE_WARNING,
				    "nothing was recorded: no function was probed");
	}
}

static void add_counts(struct inputs *inputs, struct map *seen, const struct profile *profile)
{
	for (size_t i = 0; i < profile->count_count; i++) {
		const char *name = string_intern(symbolizer_strings(inputs->symbolizer),
						 profile->counts[i].name);
		const uint32_t fresh = (uint32_t)inputs->count_count;
		const uint32_t index = map_intern(seen, (uintptr_t)name, 0, fresh);

		if (index >= fresh)
			APPEND(inputs->counts, inputs->count_count) = (struct named_count){name, 0};
		inputs->counts[index].value =
			value_add(inputs->counts[index].value, profile->counts[i].value);
	}
}

static void sum_files(struct inputs *inputs)
{
	AUTO(map_deinit) struct map counts = {0};

	inputs->command = inputs->files[0].profile.command;
	inputs->complete = true;
	for (size_t i = 0; i < inputs->count - inputs->has_base; i++) {
		const struct profile *profile = &inputs->files[i].profile;

		inputs->duration_ns += profile->duration_ns;
		inputs->has_stacks |= !(profile->header.flags & PROFILE_NO_STACKS);
		inputs->running |= profile->running;
		inputs->complete &= profile->complete;
		inputs->is_attached |= (profile->header.flags & PROFILE_ATTACHED) != 0;
		inputs->dropped = value_add(inputs->dropped, profile->dropped);
		inputs->cut_stacks = value_add(inputs->cut_stacks, profile->cut_stacks);
		inputs->broken_stacks = value_add(inputs->broken_stacks, profile->broken_stacks);
		inputs->interrupted = value_add(inputs->interrupted, profile->interrupted);
		add_counts(inputs, &counts, profile);
	}
	sum_series(inputs);
	collect_warnings(inputs);
}

static void free_files(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++) {
		names_deinit(&inputs->files[i].names);
		profile_deinit(&inputs->files[i].profile);
	}
	free(inputs->files);
	free(inputs->series);
	free(inputs->counts);
	free(inputs->warnings);
}

/* The launcher has said so in its own way, but there may have been none. */
static void note_unmatched(struct profile *profile, struct symbolizer *symbolizer)
{
	size_t noted = 0;

	for (size_t i = 0; !profile->running && i < profile->options.rule_count; i++) {
		const struct rule *rule = &profile->options.rules[i];

		if (rule->optional || profile_rule_matched(profile, i) || noted++ >= MAX_UNMATCHED)
			continue;
		profile_add_note(profile, PROFILE_NOTE_MISSING, "no function matched '%.200s'%s",
				 rule->pattern.text,
				 symbolizer_finds_inlined(symbolizer, profile, &rule->pattern)
					 ? ": the compiler inlined it wherever it is called"
					 : "");
	}
}

/* The base comes first, since what a change covers depends on its moment. */
static bool choose_moments(struct inputs *inputs, struct error *err)
{
	const struct moment_options *moments = &inputs->moments;
	struct moment_request request = {"at", moments->at, moments->need_snapshot, NULL};
	size_t count = inputs->count;

	if (moments->since != NULL) {
		struct profile *earlier = &inputs->files[--count].profile;

		if (!moment_choose(earlier,
				   &(struct moment_request){"since", moments->since,
							    moments->need_snapshot, NULL},
				   err))
			return false;
		request.earlier = earlier;
	}
	for (size_t i = 0; i < count; i++)
		if (!moment_choose(&inputs->files[i].profile, &request, err))
			return false;
	return true;
}

/* The last path is the base's, if there is one. */
static bool load(struct inputs *inputs, const char *const *paths, size_t count, struct error *err)
{
	struct inputs loaded = {
		.symbolizer = inputs->symbolizer,
		.files = NEW_ARRAY(struct input, count),
		.count = count,
		.has_base = inputs->has_base,
		.moments = inputs->moments,
	};

	for (size_t i = 0; i < count; i++) {
		struct input *input = &loaded.files[i];

		progress_stage("reading the profile");
		if (!profile_init(&input->profile, paths[i], err)) {
			free_files(&loaded);
			return false;
		}
		note_unmatched(&input->profile, loaded.symbolizer);
		progress_stage("naming functions");
		names_init(&input->names, loaded.symbolizer, &input->profile);
		code_checks_add_notes(loaded.symbolizer, &input->profile);
		input->is_base = loaded.has_base && i == count - 1;
	}
	if (!choose_moments(&loaded, err)) {
		free_files(&loaded);
		return false;
	}
	sum_files(&loaded);
	free_files(inputs);
	*inputs = loaded;
	return true;
}

bool inputs_init(struct inputs *inputs, const char *const *paths, size_t count, const char *base,
		 const struct search_options *search, struct moment_options moments,
		 struct error *err)
{
	AUTO(memory_release) const char **all = NEW_ARRAY(const char *, count + 1);

	*inputs = (struct inputs){.symbolizer = symbolizer_new(SYMBOLIZE_FULL, search),
				  .moments = moments,
				  .has_base = base != NULL || moments.since != NULL};
	memcpy((void *)all, (const void *)paths, count * sizeof(*paths));
	all[count] = moments.since != NULL ? paths[0] : base;
	return load(inputs, all, count + inputs->has_base, err);
}

bool inputs_reload(struct inputs *inputs, struct error *err)
{
	AUTO(memory_release) const char **paths = NEW_ARRAY(const char *, inputs->count);

	for (size_t i = 0; i < inputs->count; i++)
		paths[i] = inputs->files[i].profile.raw_path;
	return load(inputs, paths, inputs->count, err);
}

void inputs_deinit(struct inputs *inputs)
{
	free_files(inputs);
	symbolizer_free(inputs->symbolizer);
	*inputs = (struct inputs){0};
}
