#include "report/budget.h"

#include "common/demangle.h"
#include "common/span.h"
#include "names/memory.h"
#include "report/sieve.h"
#include "report/terminal.h"
#include "report/views/stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STACKS_SHOWN 5
#define LARGEST_AMOUNT 9e18

static bool parse_time(const char *text, double *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
	char *end = NULL;
	const double number = strtod(text, &end);

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		*ns = round(number * units[i].ns);
		if (span_is(span_trim(span_of(end)), units[i].name))
			return true;
	}
	return false;
}

static bool parse_amount(struct budget *budget, const char *text)
{
	const struct span digits = span_of(text);
	uint64_t number = 0;
	char *end = NULL;

	if (text[0] < '0' || text[0] > '9')
		return false;
	budget->amount = strtod(text, &end);
	if (budget->kind == BUDGET_CHANGE && strcmp(end, "%") == 0) {
		budget->kind = BUDGET_PERCENT;
		return true;
	}
	if (metric_unit(budget->metric) == UNIT_NANOSECONDS)
		return parse_time(text, &budget->amount);
	const bool valid = metric_unit(budget->metric) == UNIT_BYTES
				   ? span_to_size(digits, &number)
				   : span_to_number(digits, &number);

	budget->amount = (double)number;
	return valid;
}

bool budget_parse(struct budget *budget, const char *text, struct error *err)
{
	static const char *const examples[] = {[UNIT_COUNT] = "0 or 5000",
					       [UNIT_BYTES] = "4096 or 64M",
					       [UNIT_NANOSECONDS] = "20ms or 1.5s"};
	const char *limit = strchr(text, '=');
	AUTO(memory_release) char *name = memory_format("%.*s", (int)strcspn(text, "="), text);

	*budget = (struct budget){.text = text, .metric = metric_named(name)};
	if (limit == NULL || budget->metric == METRIC_LIMIT)
		return fail(err,
			    "--budget=%s: expected METRIC=LIMIT, such as count=0, peak=64M or "
			    "bytes=+5%%; the metrics are " METRIC_NAMES,
			    text);
	const char sign = *++limit;

	budget->kind = sign == '+' || sign == '-' ? BUDGET_CHANGE : BUDGET_TOTAL;
	if (!parse_amount(budget, limit + (budget->kind == BUDGET_CHANGE)) ||
	    budget->amount > LARGEST_AMOUNT)
		return fail(err,
			    "--budget=%s: expected a limit such as %s, or with --base a change "
			    "such as +5%%",
			    text, examples[metric_unit(budget->metric)]);
	if (sign == '-')
		budget->amount = -budget->amount;
	return true;
}

static int64_t limit_of(const struct budget *budget, int64_t base)
{
	long double limit = budget->amount;

	if (budget->kind == BUDGET_PERCENT)
		limit = limit * (long double)base / 100;
	if (budget->kind != BUDGET_TOTAL)
		limit += (long double)base;
	/* The small addition undoes the error in a percentage such as 0.7. */
	return (int64_t)floorl(fmaxl(fminl(limit + 1e-6L, LARGEST_AMOUNT), -LARGEST_AMOUNT));
}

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
	return namer_any_function(inputs->namer, &input->profile, names_function, focus);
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

static bool can_count(const struct selection *selection, struct sieve *sieve,
		      const struct input *input, size_t probe)
{
	const struct named_probe *named = &input->names.probes[probe];
	const verdict given = sieve_judge(sieve, &named->frame, named->module);

	return belongs_to(&input->profile.probes[probe], selection->series) &&
	       filter_keeps_probe(&selection->filter, input, probe) && !(given & VERDICT_IGNORE) &&
	       verdict_rule(given) == 0;
}

/* Fails if the filters would have left any run empty, whatever it did. */
static bool check_counts_a_probe(const struct selection *selection, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	AUTO(sieve_deinit) struct sieve sieve = {0};

	if (selection->stack_count > 0 || !selection->narrowed)
		return true;
	if (!sieve_init(&sieve, selection, err))
		return false;
	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++)
		for (size_t i = 0; i < input->profile.probe_count; i++)
			if (can_count(selection, &sieve, input, i))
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
	if (!profile->complete)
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

/* Fails if anything could hide an excess over a total that has `room` left. */
static bool check_certain(const struct selection *selection, int64_t room, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	const enum metric metric = selection->metric;
	const int64_t doubt = value_add(selection->doubtful[metric], series_doubt(selection));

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
	if (doubt > room)
		return fail(err,
			    "losses could hide an excess: up to %s more may belong to it, in "
			    "stacks that are cut, dropped or not recorded, in samples that were "
			    "not taken, or in the peak's bound",
			    figure_of(metric, doubt).text);
	if (value_add(doubt, selection->emptied[metric]) > room)
		return fail(err,
			    "%s more are in stacks that --hide or --show left with no frame; to "
			    "leave stacks out, use --ignore or --focus",
			    figure_of(metric, selection->emptied[metric]).text);
	return check_counts_a_probe(selection, err) &&
	       check_names_function(selection, "focus", selection->filter.focus, err) &&
	       check_names_function(selection, "show", selection->filter.show, err);
}

/* Rounded sizes could look equal on both sides of a limit. */
static char *exactly(enum metric metric, int64_t value)
{
	if (metric_unit(metric) == UNIT_COUNT || value_magnitude(value) < 1000)
		return memory_format("%s", figure_of(metric, value).text);
	return memory_format("%s (%s)", figure_of(metric, value).text, figure_count(value).text);
}

static void write_verdict(FILE *out, const struct budget *budget, const struct selection *selection,
			  int64_t total, int64_t limit)
{
	const struct terminal terminal = terminal_of(out);
	const enum metric metric = budget->metric;
	const int64_t unfiltered = selection->series->totals[metric];
	AUTO(memory_release) char *total_text = exactly(metric, total);
	AUTO(memory_release) char *limit_text = exactly(metric, limit);
	AUTO(memory_release) char *excess_text = exactly(metric, value_subtract(total, limit));
	AUTO(memory_release) char *base_text = exactly(metric, selection->base_totals[metric]);

	if (total <= limit)
		terminal_write_line(&terminal, STYLE_PLAIN,
				    "Within budget %s: %s has %s, and the limit is %s.",
				    budget->text, selection->series->name, total_text, limit_text);
	else
		terminal_write_line(&terminal, STYLE_RED,
				    "Over budget %s by %s: %s has %s, and the limit is %s.",
				    budget->text, excess_text, selection->series->name, total_text,
				    limit_text);
	if (selection->inputs->has_base)
		terminal_write_line(&terminal, STYLE_PLAIN, "The base has %s.", base_text);
	if (selection->narrowed && total == 0 && unfiltered != 0)
		terminal_write_line(&terminal, STYLE_YELLOW, "The filters left out all %s.",
				    figure_of(metric, unfiltered).text);
}

bool budget_check(const struct budget *budget, const struct inputs *inputs,
		  const struct filter *filter, FILE *out, bool *exceeded, struct error *err)
{
	AUTO(selection_deinit) struct selection selection = {0};
	struct filter own = *filter;
	struct error why;

	own.metric = budget->metric;
	/* Lines help to find a stack, but move between builds. */
	own.lines |= !inputs->has_base;
	if (!selection_init(&selection, inputs, &own, err))
		return false;
	const int64_t base = selection.base_totals[budget->metric];
	const int64_t total = value_add(selection.totals[budget->metric], base);
	const int64_t limit = limit_of(budget, base);

	if (total <= limit && !check_certain(&selection, value_subtract(limit, total), &why))
		return fail(err, "cannot check the budget %s: %.900s", budget->text, why.text);
	write_verdict(out, budget, &selection, total, limit);
	if (total <= limit)
		return true;
	*exceeded = true;
	fprintf(out, "The stacks that %s:\n\n", inputs->has_base ? "grew most" : "have most");
	stacks_write(out, &selection, END_AT_FLAT, STACKS_SHOWN, true);
	return true;
}
