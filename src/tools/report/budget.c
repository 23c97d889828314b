#include "report/budget.h"

#include "base/span.h"
#include "query/select.h"
#include "report/budget_losses.h"
#include "report/latency_budget.h"
#include "report/views/stacks.h"
#include "util/terminal.h"
#include "util/xalloc.h"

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
	while (budget->percentile < PERCENTILES &&
	       !span_is(span_of(name), percentile_name(budget->percentile)))
		budget->percentile++;
	if (budget->percentile != PERCENTILES)
		budget->metric = METRIC_TIME;
	if (limit == NULL || budget->metric == METRIC_LIMIT)
		return fail(err,
			    "--budget=%s: expected METRIC=LIMIT, such as count=0, peak=64M or "
			    "bytes=+5%%; the metrics are " METRIC_NAMES
			    ", and the percentiles p50, p90, p99 and p999",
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

static bool check_percentile(const struct budget *budget, const struct selection *selection,
			     FILE *out, bool *exceeded, struct error *err)
{
	const struct terminal terminal = terminal_of(out);
	struct budget_percentile found;

	if (!budget_find_percentile(selection, budget->percentile, &found, err))
		return false;
	const int64_t limit = limit_of(budget, found.base_ns);
	const bool is_over = found.ns > limit;
	AUTO(memory_release) char *figure = exactly(METRIC_TIME, found.ns);
	AUTO(memory_release) char *limit_text = exactly(METRIC_TIME, limit);

	if (!is_over && !budget_check_losses(selection, 0, err))
		return false;
	if (!is_over && found.worst_ns > limit)
		return fail(err, "losses could hide an excess: %s calls of %.200s are untimed",
			    figure_grouped(found.untimed).text, found.function);
	terminal_write_line(&terminal, is_over ? STYLE_RED : STYLE_PLAIN,
			    "%s budget %s: %s has %s, and the limit is %s.",
			    is_over ? "Over" : "Within", budget->text, found.function, figure,
			    limit_text);
	if (is_over)
		fputs("--latency shows the slowest calls, with their stacks.\n", out);
	*exceeded |= is_over;
	return true;
}

bool budget_check(const struct budget *budget, const struct inputs *inputs,
		  const struct filter *filter, FILE *out, bool *exceeded, struct error *err)
{
	AUTO(selection_deinit) struct selection selection = {0};
	struct filter own = *filter;
	struct error why;

	own.metric = budget->metric;
	if (budget->percentile != PERCENTILES && own.series == NULL && own.heap == NULL)
		own.series = "calls";
	/* Lines help to find a stack, but move between builds. */
	own.lines |= !inputs->has_base;
	if (!selection_init(&selection, inputs, &own, err))
		return false;
	if (budget->percentile != PERCENTILES)
		return check_percentile(budget, &selection, out, exceeded, &why) ||
		       fail(err, "cannot check the budget %s: %.900s", budget->text, why.text);
	const int64_t base = selection.base_totals[budget->metric];
	const int64_t total = value_add(selection.totals[budget->metric], base);
	const int64_t limit = limit_of(budget, base);

	if (total <= limit && !budget_check_losses(&selection, value_subtract(limit, total), &why))
		return fail(err, "cannot check the budget %s: %.900s", budget->text, why.text);
	write_verdict(out, budget, &selection, total, limit);
	if (total <= limit)
		return true;
	*exceeded = true;
	fprintf(out, "The stacks that %s:\n\n", inputs->has_base ? "grew most" : "have most");
	stacks_write(out, &selection, END_AT_FLAT, STACKS_SHOWN, true);
	return true;
}
