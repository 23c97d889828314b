#include "report/views/lost_memory.h"

#include "query/leak_totals.h"
#include "query/select.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/snapshot_line.h"
#include "report/views/stacks.h"
#include "report/views/top.h"

#define USUAL_FUNCTIONS 10
#define USUAL_STACKS 3
#define LESSER_FUNCTIONS 5

static void write_classes(const struct terminal *terminal, const struct selection *selection)
{
	static const char *const names[LEAK_CLASSES] = {"definitely lost", "indirectly lost",
							"possibly lost", "reachable"};
	struct leak_totals totals;

	(void)leak_totals_of(selection, &totals);
	for (enum leak_class class = 0; class < LEAK_CLASSES; class ++)
		terminal_write_line(terminal, class <= LEAK_INDIRECT ? STYLE_BOLD : STYLE_PLAIN,
				    "%15s %s in %s block%s", names[class],
				    value_cell(selection, METRIC_LOST, totals.bytes[class]).text,
				    figure_grouped(totals.blocks[class]).text,
				    totals.blocks[class] == 1 ? "" : "s");
}

static bool has_any(const struct selection *selection, enum metric metric)
{
	for (size_t i = 0; i < selection->stack_count; i++)
		if (selection->values[metric][i] != 0)
			return true;
	return false;
}

static void write_table(const struct view_call *call, enum metric metric, const char *title,
			size_t rows)
{
	const struct terminal terminal = terminal_of(call->out);
	struct selection selection = *call->selection;
	struct view_call own = *call;

	if (!has_any(&selection, metric))
		return;
	selection.metric = metric;
	own.selection = &selection;
	putc('\n', call->out);
	terminal_write_line(&terminal, STYLE_BOLD, "%s", title);
	top_write_tables(&own, call->settings.rows != 0 ? call->settings.rows : rows);
}

bool lost_memory_write(const struct view_call *call, struct error *err)
{
	const struct terminal terminal = terminal_of(call->out);
	AUTO(selection_deinit) struct selection by_line = {0};
	struct filter filter = call->selection->filter;

	filter.lines = true;
	filter.metric = METRIC_LOST;
	if (!selection_init(&by_line, call->inputs, &filter, err))
		return false;
	heading_write(call);
	snapshot_line_write(&terminal, call->selection);
	write_classes(&terminal, call->selection);
	write_table(call, METRIC_LOST, "Lost, since no pointer leads there:", USUAL_FUNCTIONS);
	if (has_any(&by_line, METRIC_LOST)) {
		putc('\n', call->out);
		stacks_write(call->out, &by_line, END_AT_FLAT,
			     call->settings.rows != 0 ? call->settings.rows : USUAL_STACKS, false);
	}
	write_table(call, METRIC_POSSIBLY_LOST,
		    "Possibly lost, since no pointer leads to a block's start:", LESSER_FUNCTIONS);
	write_table(call, METRIC_REACHABLE,
		    "Reachable; --holders shows from where:", LESSER_FUNCTIONS);
	return true;
}
