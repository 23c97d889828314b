/* --stacks. */
#include "report/views/stacks.h"

#include "query/leak_totals.h"
#include "query/ranking.h"
#include "query/startup_frames.h"
#include "query/table.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#define USUAL_STACKS 10

/* Innermost first, each with the share of all stacks that hold the frame. */
static void write_frames(const struct terminal *terminal, const struct selection *selection,
			 const struct table *table, const bool *is_startup, uint32_t node)
{
	struct line line = {.terminal = terminal};
	size_t folded = 0;

	for (; node != ROOT_NODE; node = selection->nodes[node].parent) {
		const uint32_t frame = selection->nodes[node].frame;
		const uint32_t row = table->row_of[frame];

		if (is_startup[node] && is_startup[selection->nodes[node].parent]) {
			folded++;
			continue;
		}
		AUTO(memory_release)
		char *summary =
			folded > 0 ? memory_format("(%zu start-up frames)", folded + 1) : NULL;

		folded = 0;
		line_cell(&line, "", 2);
		line_percent(&line, selection, selection->metric,
			     row != NO_INDEX ? table->rows[row].cum : 0);
		line_end(&line, 0, summary != NULL ? summary : selection->frames[frame].label);
	}
}

/* What else there is to know of a stack's bytes: how many blocks. */
static enum metric companion_of(enum metric metric)
{
	if (metric == METRIC_LIVE || metric == METRIC_RETAINED)
		return METRIC_LIVE_COUNT;
	return metric == METRIC_BYTES || metric == METRIC_TEMPORARY ? METRIC_COUNT : METRIC_LIMIT;
}

/* By node; NULL if the metric has no companion. */
static int64_t *companion_sums(const struct selection *selection, enum stack_end end)
{
	const enum metric metric = selection->metric;

	if (metric >= METRIC_LOST && metric <= METRIC_REACHABLE) {
		AUTO(memory_release) int64_t *blocks = leak_blocks_by_stack(selection, metric);

		return selection_own_sums(selection, blocks, end);
	}
	return companion_of(metric) != METRIC_LIMIT
		       ? selection_own_sums(selection, selection->values[companion_of(metric)], end)
		       : NULL;
}

static char *describe_value(const struct selection *selection, int64_t value, const int64_t *others,
			    uint32_t node)
{
	const struct figure figure = value_cell(selection, selection->metric, value);

	if (others == NULL)
		return memory_format("%s", figure.text);
	return memory_format("%s %s %s block%s", figure.text,
			     selection->metric == METRIC_TEMPORARY ? "of" : "in",
			     value_cell(selection, METRIC_COUNT, others[node]).text,
			     others[node] == 1 ? "" : "s");
}

void stacks_write(FILE *out, const struct selection *selection, enum stack_end end, size_t most,
		  bool only_growth)
{
	const struct terminal terminal = terminal_of(out);
	const enum metric metric = selection->metric;
	AUTO(memory_release)
	int64_t *values = selection_own_sums(selection, selection->values[metric], end);
	AUTO(memory_release)
	int64_t *others = companion_sums(selection, end);
	AUTO(memory_release) struct ranked *order = NULL;
	AUTO(memory_release) bool *is_startup = startup_nodes(selection);
	AUTO(table_deinit) struct table table = {0};
	size_t count = 0;
	int64_t sum = 0;

	for (uint32_t node = 1; node < selection->node_count; node++)
		if (only_growth ? values[node] > 0 : values[node] != 0)
			APPEND(order, count) = (struct ranked){
				values[node], selection->frames[selection->nodes[node].frame].label,
				node};
	ranking_sort(order, count);
	table_init(&table, selection, (struct table_request){.metric = metric, .end = end});
	for (size_t i = 0; i < MIN_OF(count, most); i++) {
		AUTO(memory_release)
		char *value = describe_value(selection, order[i].value, others, order[i].index);

		sum = value_add(sum, order[i].value);
		fputs(i > 0 ? "\n" : "", out);
		terminal_write_line(&terminal, STYLE_BOLD, "#%zu  %s (%s), sum %s (%s)", i + 1,
				    value,
				    figure_percent(order[i].value, selection->whole[metric]).text,
				    value_cell(selection, metric, sum).text,
				    figure_percent(sum, selection->whole[metric]).text);
		write_frames(&terminal, selection, &table, is_startup, order[i].index);
	}
	if (count > most)
		terminal_write_line(&terminal, STYLE_DIM,
				    "(%zu more stacks; --stacks=N shows more)", count - most);
}

static bool write_stacks(const struct view_call *call, struct error *err)
{
	(void)err;
	heading_write(call);
	stacks_write(call->out, call->selection, END_AT_PROBE,
		     call->settings.rows != 0 ? call->settings.rows : USUAL_STACKS, false);
	return true;
}

const struct view stacks_view = {
	.name = "stacks", .flags = VIEW_TAKES_ROWS | VIEW_WARNS, .write = write_stacks};
