/* --top and --text. */
#include "report/views/top.h"

#include "query/callee_totals.h"
#include "query/ranking.h"
#include "query/startup_frames.h"
#include "query/table.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

struct top {
	const struct selection *selection;
	struct terminal terminal;
	struct table_request request;
	struct table table;
	size_t rows;
	const bool *is_startup; /* by frame; NULL if it does not matter */
};

static void write_rest(const struct top *top, size_t count, size_t shown)
{
	if (count > shown)
		terminal_write_line(&top->terminal, STYLE_DIM, "(%zu more row%s; --text shows all)",
				    count - shown, count - shown > 1 ? "s" : "");
}

static bool is_startup(const struct top *top, uint32_t frame)
{
	return top->is_startup != NULL && top->is_startup[frame];
}

static bool is_padding(const struct top *top, const struct row *row)
{
	return row->flat == 0 && top->rows != SIZE_MAX &&
	       (!top->request.by_cum || is_startup(top, row->frame));
}

/* A script's function is followed by its file, since many share a name. Free the result. */
static char *row_label(const struct selection *selection, uint32_t index)
{
	const struct frame *frame = &selection->frames[index];
	const bool shows_file = selection->functions[frame->function].is_mixed &&
				!selection->filter.lines && frame->file[0] != '\0';

	return shows_file ? memory_format("%s (%s)", frame->label, script_file_name(frame->file))
			  : memory_format("%s", frame->label);
}

static void write_flat_table(const struct top *top)
{
	static const char *const titles[] = {"flat", "flat%", "sum%", "cum", "cum%"};
	const struct selection *selection = top->selection;
	const enum metric metric = selection->metric;
	struct line line = {.terminal = &top->terminal};
	int64_t sum = 0;
	size_t shown = 0;

	for (size_t i = 0; i < COUNT_OF(titles); i++)
		line_cell(&line, titles[i], i % 3 == 0 ? VALUE_COLUMNS : PERCENT_COLUMNS);
	line_end(&line, 0, "name");
	for (size_t i = 0; i < top->table.row_count && shown < top->rows; i++) {
		const struct row *row = &top->table.rows[i];

		if (is_padding(top, row))
			continue;
		shown++;
		sum = value_add(sum, row->flat);
		line_value(&line, selection, metric, row->flat);
		line_percent(&line, selection, metric, row->flat);
		line_percent(&line, selection, metric, sum);
		line_value(&line, selection, metric, row->cum);
		line_percent(&line, selection, metric, row->cum);

		AUTO(memory_release) char *label = row_label(selection, row->frame);

		line_end(&line, 0, label);
	}
	write_rest(top, top->table.row_count, shown);
}

static struct row row_of(const struct top *top, uint32_t frame)
{
	const uint32_t index = top->table.row_of[frame];

	return index != NO_INDEX ? top->table.rows[index] : (struct row){.frame = frame};
}

/* The base's times are not subtracted, since a minimum or a mean has no difference. */
static bool shows_times(const struct selection *selection)
{
	return selection->times != NULL && !selection->inputs->has_base;
}

static bool shows_calls_made(const struct selection *selection)
{
	return !shows_times(selection) && selection->inputs->has_stacks;
}

static int64_t rank_of(const struct top *top, uint32_t frame, const struct callee_totals *called)
{
	if (shows_times(top->selection) && top->selection->filter.metric != METRIC_COUNT)
		return top->request.by_cum ? called->times.outermost_ns : called->times.self_ns;
	return top->request.by_cum ? row_of(top, frame).cum : called->count;
}

static void write_called_titles(const struct top *top, struct line *line)
{
	line_cell(line, "called", VALUE_COLUMNS);
	if (shows_times(top->selection)) {
		line_times(line, NULL, 0);
	} else {
		line_cell(line, "%", PERCENT_COLUMNS);
	}
	if (shows_calls_made(top->selection)) {
		line_cell(line, "calls made", VALUE_COLUMNS);
		line_cell(line, "cum", VALUE_COLUMNS);
		line_cell(line, "cum%", PERCENT_COLUMNS);
	}
	line_end(line, 0, "name");
}

static void write_called_row(const struct top *top, struct line *line, uint32_t frame,
			     const struct callee_totals *called)
{
	const struct selection *selection = top->selection;
	const struct row row = row_of(top, frame);

	line_value(line, selection, METRIC_COUNT, called->count);
	if (shows_times(selection)) {
		line_times(line, &called->times, called->times.outermost_ns);
	} else {
		line_percent(line, selection, METRIC_COUNT, called->count);
	}
	if (shows_calls_made(selection)) {
		line_value(line, selection, METRIC_COUNT, row.flat);
		line_value(line, selection, METRIC_COUNT, row.cum);
		line_percent(line, selection, METRIC_COUNT, row.cum);
	}
	line_end(line, 0, selection->frames[frame].label);
}

static void write_called_table(const struct top *top)
{
	const struct selection *selection = top->selection;
	AUTO(memory_release)
	struct callee_totals *called = callee_totals_by_frame(selection, top->request.under);
	AUTO(memory_release) struct ranked *order = NULL;
	struct line line = {.terminal = &top->terminal};
	size_t count = 0;

	for (uint32_t frame = 0; frame < selection->frame_count; frame++)
		if (called[frame].count != 0 ||
		    (!shows_times(selection) && row_of(top, frame).flat != 0 &&
		     !is_startup(top, frame)))
			APPEND(order, count) =
				(struct ranked){rank_of(top, frame, &called[frame]),
						selection->frames[frame].label, frame};
	ranking_sort(order, count);
	write_called_titles(top, &line);
	for (size_t i = 0; i < MIN_OF(count, top->rows); i++)
		write_called_row(top, &line, order[i].index, &called[order[i].index]);
	write_rest(top, count, top->rows);
}

static void write_group(struct top *top, const struct table_sums *sums)
{
	const struct selection *selection = top->selection;
	const bool every = selection->series->every_function;
	const bool lists_called =
		shows_times(selection) || (every && selection->metric == METRIC_COUNT);

	table_init_from(&top->table, selection, top->request, sums);
	if (lists_called)
		write_called_table(top);
	if (lists_called && !every)
		fprintf(top->terminal.out, "\nBy caller, in %s:\n",
			selection->metric == METRIC_COUNT ? "calls"
							  : metric_name(selection->metric));
	if (!lists_called || !every)
		write_flat_table(top);
	table_deinit(&top->table);
}

void top_write_tables(const struct view_call *call, size_t rows)
{
	const struct selection *selection = call->selection;
	const struct node *nodes = selection->nodes;
	const bool has_startup_rows = call->settings.cum || selection->series->every_function;
	AUTO(memory_release)
	bool *startup = has_startup_rows && rows != SIZE_MAX ? startup_frames(selection) : NULL;
	struct top top = {
		.selection = selection,
		.terminal = terminal_of(call->out),
		.request = {.metric = selection->metric,
			    .end = END_AT_FLAT,
			    .by_cum = call->settings.cum},
		.rows = rows,
		.is_startup = startup,
	};
	AUTO(table_sums_deinit) struct table_sums sums = {0};
	AUTO(memory_release) struct ranked *groups = NULL;
	size_t count = 0;

	table_sums_init(&sums, selection, top.request);
	if (selection->filter.by == GROUP_NONE) {
		write_group(&top, &sums);
		return;
	}
	for (uint32_t node = nodes[ROOT_NODE].first_child; node != ROOT_NODE;
	     node = nodes[node].next_sibling)
		APPEND(groups, count) = (struct ranked){
			sums.cum[node], selection->frames[nodes[node].frame].label, node};
	ranking_sort(groups, count);
	for (size_t i = 0; i < count; i++) {
		fputs(i > 0 ? "\n" : "", call->out);
		terminal_write_line(
			&top.terminal, STYLE_BOLD, "%s %s (%s)", groups[i].label,
			value_cell(selection, selection->metric, groups[i].value).text,
			figure_percent(groups[i].value, selection->whole[selection->metric]).text);
		top.request.under = groups[i].index;
		write_group(&top, &sums);
	}
}

static size_t rows_wanted(const struct view_settings *settings, size_t usual)
{
	if (settings->rows != 0)
		return settings->rows;
	if (settings->node_count_given)
		return settings->node_count != 0 ? settings->node_count : SIZE_MAX;
	return usual;
}

static bool write_top(const struct view_call *call, struct error *err)
{
	(void)err;
	heading_write(call);
	top_write_tables(call, rows_wanted(&call->settings, TOP_ROWS));
	return true;
}

static bool write_text(const struct view_call *call, struct error *err)
{
	(void)err;
	heading_write(call);
	top_write_tables(call, rows_wanted(&call->settings, SIZE_MAX));
	return true;
}

const struct view top_view = {
	.name = "top", .flags = VIEW_TAKES_ROWS | VIEW_WARNS, .write = write_top};
const struct view text_view = {.name = "text", .flags = VIEW_WARNS, .write = write_text};
