/*
 * --callgrind: costs by line, with every metric of the series as an event.
 *
 * Readers take a function's inclusive cost from the calls into it. So that this equals our cum, a
 * call that enters a function already on the stack carries no cost, and every stack starts with a
 * call from one made-up root. Costs are unsigned: a base's figures are events of their own.
 */
#include "report/export/export.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_EVENTS (2 * METRIC_LIMIT)
#define ROOT_NAME "[all]"

struct event {
	enum metric metric;
	bool of_base;
};

/* What one line of a function costs by itself, or by calling one function. */
struct cost {
	uint32_t function, line;
	uint32_t callee; /* NO_INDEX for the line's own cost */
	int64_t calls;
	int64_t values[MAX_EVENTS];
};

struct callgrind {
	const struct selection *selection;
	FILE *out;
	struct event events[MAX_EVENTS];
	size_t event_count;
	struct cost *costs;
	size_t cost_count;
	struct string_table texts;
	struct map objects, files, functions; /* the numbers given to names */
};

/* The selection's functions, then the root. */
static const struct function *function_at(const struct selection *selection, uint32_t index)
{
	static const struct function root = {.name = ROOT_NAME, .file = "", .module = ""};

	return index < selection->function_count ? &selection->functions[index] : &root;
}

static void choose_events(struct callgrind *callgrind, enum metric metric)
{
	callgrind->events[callgrind->event_count++] = (struct event){metric, false};
	if (callgrind->selection->inputs->has_base)
		callgrind->events[callgrind->event_count++] = (struct event){metric, true};
}

static uint32_t cost_index(struct callgrind *callgrind, struct map *known, uint32_t node,
			   uint32_t callee)
{
	const struct selection *selection = callgrind->selection;
	struct cost cost = {.function = selection->function_count, .callee = callee};

	if (node != ROOT_NODE) {
		const struct frame *frame = &selection->frames[selection->nodes[node].frame];

		cost.function = frame->function;
		/* Readers would split a function that had lines in two files. */
		if (frame->file == selection->functions[frame->function].file)
			cost.line = frame->line;
	}
	uint32_t fresh = (uint32_t)callgrind->cost_count;
	uint32_t index =
		map_intern(known, (uint64_t)cost.function << 32 | cost.line, callee, fresh);

	if (index == fresh)
		APPEND(callgrind->costs, callgrind->cost_count) = cost;
	return index;
}

static uint32_t function_of_node(const struct selection *selection, uint32_t node)
{
	return selection->frames[selection->nodes[node].frame].function;
}

/* By node: whether its function is also among its callers. */
static bool *find_reentries(const struct selection *selection)
{
	bool *reenters = NEW_ARRAY(bool, selection->node_count);
	AUTO(memory_release) uint32_t *active = NEW_ARRAY(uint32_t, selection->function_count);
	const struct node *nodes = selection->nodes;

	for (uint32_t at = nodes[ROOT_NODE].first_child; at != ROOT_NODE;) {
		reenters[at] = active[function_of_node(selection, at)]++ != 0;
		uint32_t next = nodes[at].first_child;

		for (; next == ROOT_NODE && at != ROOT_NODE; at = nodes[at].parent) {
			active[function_of_node(selection, at)]--;
			next = nodes[at].next_sibling;
		}
		at = next;
	}
	return reenters;
}

/* By stack. Free the result. */
static int64_t *event_values(const struct selection *selection, struct event event)
{
	const int64_t *change = selection->values[event.metric];
	const int64_t *base = selection->base_values[event.metric];
	int64_t *values = NEW_ARRAY(int64_t, selection->stack_count);

	for (uint32_t i = 0; i < selection->stack_count; i++) {
		int64_t before = base != NULL ? base[i] : 0;

		values[i] = event.of_base ? before : value_add(change[i], before);
	}
	return values;
}

static void add_event(struct callgrind *callgrind, struct map *known, const bool *reenters,
		      size_t index)
{
	const struct selection *selection = callgrind->selection;
	struct event event = callgrind->events[index];
	AUTO(memory_release) int64_t *values = event_values(selection, event);
	AUTO(memory_release) int64_t *own = selection_own_sums(selection, values, END_AT_FLAT);
	AUTO(memory_release) int64_t *sums = selection_sums(selection, values, END_AT_FLAT);

	for (uint32_t node = ROOT_NODE + 1; node < selection->node_count; node++) {
		if (sums[node] == 0)
			continue;
		uint32_t self = cost_index(callgrind, known, node, NO_INDEX);
		uint32_t call = cost_index(callgrind, known, selection->nodes[node].parent,
					   function_of_node(selection, node));
		struct cost *costs = callgrind->costs;

		costs[self].values[index] = value_add(costs[self].values[index], own[node]);
		if (!reenters[node])
			costs[call].values[index] =
				value_add(costs[call].values[index], sums[node]);
	}
}

/* Only calls of a probed function were counted. */
static void add_calls(struct callgrind *callgrind, struct map *known)
{
	const struct selection *selection = callgrind->selection;
	AUTO(memory_release)
	int64_t *counts = event_values(selection, (struct event){METRIC_COUNT, false});

	for (uint32_t i = 0; i < selection->stack_count; i++) {
		const struct stack *stack = &selection->stacks[i];

		if (!stack_shows_probe(selection, stack))
			continue;
		uint32_t caller = selection->nodes[stack->end[END_AT_PROBE]].parent;
		uint32_t call = cost_index(callgrind, known, caller, stack->probe);

		callgrind->costs[call].calls = value_add(callgrind->costs[call].calls, counts[i]);
	}
}

static int by_function_and_line(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	if (a->function != b->function)
		return ORDER_OF(a->function, b->function);
	return a->line != b->line ? ORDER_OF(a->line, b->line) : ORDER_OF(b->callee, a->callee);
}

static void gather_costs(struct callgrind *callgrind)
{
	AUTO(memory_release) bool *reenters = find_reentries(callgrind->selection);
	AUTO(map_deinit) struct map known = {0};

	for (size_t i = 0; i < callgrind->event_count; i++)
		add_event(callgrind, &known, reenters, i);
	if (callgrind->selection->series->kind == SERIES_CALLS)
		add_calls(callgrind, &known);
	memory_sort(callgrind->costs, callgrind->cost_count, sizeof(struct cost),
		    by_function_and_line);
}

/* A name is written once, and by its number from then on. */
static void write_name(struct callgrind *callgrind, const char *key, struct map *numbers,
		       const char *name)
{
	const char *text = string_intern(&callgrind->texts, name[0] != '\0' ? name : "???");
	uint32_t fresh = (uint32_t)numbers->count + 1;
	uint32_t number = map_intern(numbers, (uintptr_t)text, 0, fresh);

	fprintf(callgrind->out, "%s=(%" PRIu32 ")%s%s\n", key, number, number == fresh ? " " : "",
		number == fresh ? text : "");
}

static void write_function(struct callgrind *callgrind, uint32_t index, bool is_callee)
{
	const struct function *function = function_at(callgrind->selection, index);

	write_name(callgrind, is_callee ? "cob" : "ob", &callgrind->objects, function->module);
	write_name(callgrind, is_callee ? "cfi" : "fl", &callgrind->files, function->file);
	write_name(callgrind, is_callee ? "cfn" : "fn", &callgrind->functions, function->name);
}

static void write_values(const struct callgrind *callgrind, const int64_t *values)
{
	for (size_t i = 0; i < callgrind->event_count; i++)
		fprintf(callgrind->out, " %" PRId64, MAX_OF(values[i], 0));
	fputc('\n', callgrind->out);
}

static void write_header(const struct callgrind *callgrind)
{
	const struct selection *selection = callgrind->selection;
	int64_t totals[MAX_EVENTS] = {0};
	FILE *out = callgrind->out;

	fputs("# callgrind format\nversion: 1\ncreator: trapprof-report\n", out);
	fprintf(out, "cmd: %s\n", selection->inputs->command);
	fprintf(out, "desc: Series: %s%s\n", selection->series->name,
		selection->estimated ? " (estimated from sampling)" : "");
	fputs("positions: line\nevents:", out);
	for (size_t i = 0; i < callgrind->event_count; i++) {
		struct event event = callgrind->events[i];

		fprintf(out, " %s%s", event.of_base ? "base_" : "", metric_name(event.metric));
		for (size_t at = 0; at < callgrind->cost_count; at++) {
			if (callgrind->costs[at].callee == NO_INDEX)
				totals[i] = value_add(totals[i], callgrind->costs[at].values[i]);
		}
	}
	fputs("\nsummary:", out);
	write_values(callgrind, totals);
}

static void write_costs(struct callgrind *callgrind)
{
	for (size_t i = 0; i < callgrind->cost_count; i++) {
		const struct cost *cost = &callgrind->costs[i];

		if (i == 0 || cost->function != cost[-1].function) {
			fputc('\n', callgrind->out);
			write_function(callgrind, cost->function, false);
		}
		if (cost->callee != NO_INDEX) {
			write_function(callgrind, cost->callee, true);
			/* After calls=0, readers charge the cost to the caller itself. */
			fprintf(callgrind->out, "calls=%" PRId64 " 0\n", MAX_OF(cost->calls, 1));
		}
		fprintf(callgrind->out, "%" PRIu32, cost->line);
		write_values(callgrind, cost->values);
	}
}

static bool write_callgrind(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	struct callgrind callgrind = {.selection = selection, .out = call->out};

	(void)err;
	/* Readers sort by the first event. */
	choose_events(&callgrind, selection->metric);
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (metric != selection->metric && selection_holds_metric(selection, metric))
			choose_events(&callgrind, metric);
	}
	gather_costs(&callgrind);
	write_header(&callgrind);
	write_costs(&callgrind);
	free(callgrind.costs);
	map_deinit(&callgrind.objects);
	map_deinit(&callgrind.files);
	map_deinit(&callgrind.functions);
	string_table_deinit(&callgrind.texts);
	return true;
}

const struct view callgrind_view = {
	.name = "callgrind",
	.flags = VIEW_LINES,
	.write = write_callgrind,
};
