#include "report/budget_losses.h"

#include "base/demangle.h"
#include "query/frame_filter.h"
#include "reader/memory_records.h"
#include "util/xalloc.h"

#include <stdio.h>
#include <string.h>

static bool names_function(const char *symbol, void *context)
{
	char name[DEMANGLE_BYTES];

	if (!demangle(symbol, DEMANGLE_PARAMETERS, name, sizeof(name)))
		snprintf(name, sizeof(name), "%.*s", (int)symbol_stem(symbol, NULL), symbol);
	return matcher_matches(context, name);
}

static bool input_has_function(const struct inputs *inputs, const struct input *input,
			       struct matcher *focus)
{
	for (size_t i = 0; i < input->profile.probe_count; i++)
		if (matcher_matches(focus, input->names.probes[i].frame.name))
			return true;
	for (size_t i = 0; i < input->profile.script_frame_count; i++)
		if (matcher_matches(focus, input->profile.script_frames[i].name))
			return true;
	for (size_t i = 0; i < input->profile.site_count; i++)
		for (size_t j = 0; j < input->names.sites[i].frame_count; j++)
			if (matcher_matches(focus, input->names.sites[i].frames[j].name))
				return true;
	return symbolizer_any_function(inputs->symbolizer, &input->profile, names_function, focus);
}

/* For --focus and --show, which leave nothing if they match nothing. */
static bool check_names_function(const struct selection *selection, const char *option,
				 const char *regex, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	AUTO(matcher_deinit) struct matcher focus = {0};
	const int64_t *counts = selection->values[METRIC_COUNT];

	if (regex == NULL)
		return true;
	if (!matcher_init(&focus, option, regex, err))
		return false;
	for (size_t i = 0; i < selection->stack_count; i++)
		if (!inputs->has_base ||
		    value_add(counts[i], selection->base_values[METRIC_COUNT][i]) != 0)
			return true;
	for (size_t i = 0; i < inputs->count - inputs->has_base; i++)
		if (input_has_function(inputs, &inputs->files[i], &focus))
			return true;
	return fail(err, "--%s=%s names no function of the recorded modules", option, regex);
}

static bool belongs_to(const struct probe *probe, const struct series *series)
{
	if (series->kind == SERIES_HEAP)
		return probe_allocates(probe) && strcmp(probe->heap, series->name) == 0;
	return series->kind == SERIES_CALLS ? probe->role <= PROFILE_ROLE_CALLS
					    : probe_is_sampler(probe);
}

static bool can_count(const struct selection *selection, struct frame_filter *frame_filter,
		      const struct input *input, size_t probe)
{
	const struct named_probe *named = &input->names.probes[probe];
	const match_flags flags = frame_filter_match(frame_filter, &named->frame, named->module);

	return belongs_to(&input->profile.probes[probe], selection->series) &&
	       filter_keeps_probe(&selection->filter, input, probe) && !(flags & MATCHED_IGNORE) &&
	       match_flags_rule(flags) == 0;
}

/* Fails if the filters would have left any run empty, whatever it did. */
static bool check_counts_a_probe(const struct selection *selection, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	AUTO(frame_filter_deinit) struct frame_filter frame_filter = {0};

	if (selection->stack_count > 0 || !selection->narrowed)
		return true;
	if (!frame_filter_init(&frame_filter, selection, err))
		return false;
	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++)
		for (size_t i = 0; i < input->profile.probe_count; i++)
			if (can_count(selection, &frame_filter, input, i))
				return true;
	return fail(err,
		    "--probe, --ignore or --suppressions leaves out every function that is counted "
		    "in %s",
		    selection->series->name);
}

static bool check_input(const struct selection *selection, const struct input *input,
			struct error *err)
{
	const struct profile *profile = &input->profile;

	for (size_t i = 0; i < profile->note_count; i++)
		if (profile->notes[i].kind == PROFILE_NOTE_MISSING)
			return fail(err, "%s may lack hits: %s", profile->path,
				    profile->notes[i].text);
	if (profile->header.flags & PROFILE_NEVER_ON)
		return fail(err, "recording was never on in %s", profile->path);
	/* A moment that has been is whole, whatever becomes of the run. */
	const bool is_past = profile->memory->moment.kind != MOMENT_END;
	const bool is_present = profile->running && (profile->memory->moment.is_asked ||
						     selection->metric >= METRIC_LOST);

	if (!profile->complete && !is_past && !is_present)
		return fail(err, "%s is incomplete: its run %s", profile->path,
			    profile->running ? "is still in progress" : "was killed or crashed");
	if (input->names.files_missing &&
	    (selection->filter.focus != NULL || selection->filter.show != NULL))
		return fail(err, "some functions of %s have no names, so the filters may miss them",
			    profile->path);
	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		/* --calls always passes over a few functions, which only --probe makes matter. */
		if (probe->refused != NULL && belongs_to(probe, selection->series) &&
		    (probe->role != PROFILE_ROLE_CALLS || selection->filter.probe != NULL) &&
		    filter_keeps_probe(&selection->filter, input, i))
			return fail(err, "%s was refused, so it is not counted: %s",
				    input->names.probes[i].frame.name, probe->refused);
	}
	return true;
}

static bool hides_everything(const struct selection *selection)
{
	return selection->filter.hide != NULL && selection->stack_count == 0 &&
	       selection->emptied[METRIC_COUNT] != 0;
}

/* What the series' total may lack, on no known stack. */
static int64_t series_doubt(const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;
	const struct series *series = selection->series;
	uint64_t periods = (uint64_t)series->unsampled;

	if (series->kind != SERIES_SAMPLES)
		return selection->metric == METRIC_PEAK ? (int64_t)series->peak_slack : 0;
	for (size_t i = 0; i < inputs->count - inputs->has_base; i++)
		periods += inputs->files[i].profile.header.lost[PROFILE_LOST_SAMPLES];
	return (int64_t)(selection->metric == METRIC_TIME ? periods * series->period_ns : periods);
}

bool budget_check_losses(const struct selection *selection, int64_t room, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	const enum metric metric = selection->metric;
	const int64_t uncertainty =
		value_add(selection->uncertain[metric], series_doubt(selection));

	if (!inputs->has_series)
		return fail(err, "nothing was recorded");
	for (size_t i = 0; i < inputs->count; i++)
		if (!check_input(selection, &inputs->files[i], err))
			return false;
	if (selection->totals_estimated ||
	    (selection->estimated && metric != METRIC_COUNT && metric != METRIC_BYTES))
		return fail(
			err,
			"this figure is an estimate; record without --every and --sample-bytes");
	if (uncertainty > room)
		return fail(err,
			    "losses could hide an excess: up to %s more may belong to it, in "
			    "stacks that are cut, dropped or not recorded, in samples that were "
			    "not taken, or in the peak's bound",
			    figure_of(metric, uncertainty).text);
	if (value_add(uncertainty, selection->emptied[metric]) > room ||
	    hides_everything(selection))
		return fail(err,
			    "%s more are in stacks that --hide or --show left with no frame; to "
			    "leave stacks out, use --ignore or --focus",
			    figure_of(metric, selection->emptied[metric]).text);
	return check_counts_a_probe(selection, err) &&
	       check_names_function(selection, "focus", selection->filter.focus, err) &&
	       check_names_function(selection, "show", selection->filter.show, err);
}
