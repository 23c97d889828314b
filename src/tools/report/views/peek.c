/* --peek: each matching function between its callers and its callees. */
#include "query/matcher.h"
#include "query/table.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#define ARROW_COLUMNS 4

enum side {
	CALLERS,
	CALLEES,
};

struct peek {
	struct terminal terminal;
	const struct selection *selection;
	struct table table;
	/* Each frame's edges, heaviest first: `first` is by frame, and `next` by edge. */
	uint32_t *first[2], *next[2];
};

static void link_edges(struct peek *peek, enum side side)
{
	peek->first[side] = NEW_ARRAY(uint32_t, peek->selection->frame_count);
	peek->next[side] = NEW_ARRAY(uint32_t, peek->table.edge_count);
	for (uint32_t frame = 0; frame < peek->selection->frame_count; frame++)
		peek->first[side][frame] = NO_INDEX;
	for (uint32_t i = (uint32_t)peek->table.edge_count; i-- > 0;) {
		const struct edge *edge = &peek->table.edges[i];
		uint32_t *first = &peek->first[side][side == CALLERS ? edge->callee : edge->caller];

		peek->next[side][i] = *first;
		*first = i;
	}
}

static void peek_deinit(struct peek *peek)
{
	table_deinit(&peek->table);
	for (enum side side = CALLERS; side <= CALLEES; side++) {
		memory_release(&peek->first[side]);
		memory_release(&peek->next[side]);
	}
}

static void write_edges(const struct peek *peek, const struct row *row, enum side side)
{
	const struct selection *selection = peek->selection;
	struct line line = {.terminal = &peek->terminal};

	for (uint32_t i = peek->first[side][row->frame]; i != NO_INDEX; i = peek->next[side][i]) {
		const struct edge *edge = &peek->table.edges[i];
		uint32_t other = side == CALLERS ? edge->caller : edge->callee;

		line_cell(&line, "", VALUE_COLUMNS);
		line_value(&line, selection, selection->metric, edge->value);
		line_cell(&line, figure_percent(edge->value, row->cum).text, PERCENT_COLUMNS);
		line_cell(&line, side == CALLERS ? "<-" : "->", ARROW_COLUMNS);
		line_end(&line, 0, selection->frames[other].label);
	}
}

static void write_function(const struct peek *peek, const struct row *row)
{
	const struct selection *selection = peek->selection;
	struct line line = {.terminal = &peek->terminal};

	write_edges(peek, row, CALLERS);
	line_value(&line, selection, selection->metric, row->flat);
	line_value(&line, selection, selection->metric, row->cum);
	line_percent(&line, selection, selection->metric, row->cum);
	fputs(terminal_style(&peek->terminal, STYLE_BOLD), peek->terminal.out);
	line_end(&line, 0, selection->frames[row->frame].label);
	fputs(terminal_style(&peek->terminal, STYLE_PLAIN), peek->terminal.out);
	write_edges(peek, row, CALLEES);
	fputc('\n', peek->terminal.out);
}

static void write_titles(const struct peek *peek)
{
	struct line line = {.terminal = &peek->terminal};

	line_cell(&line, "flat", VALUE_COLUMNS);
	line_cell(&line, "cum", VALUE_COLUMNS);
	line_cell(&line, "cum%", PERCENT_COLUMNS);
	line_end(&line, 0, "name (<- called by, -> calls)");
}

static bool write_peek(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	AUTO(peek_deinit) struct peek peek = {terminal_of(call->out), .selection = selection};
	AUTO(matcher_deinit) struct matcher matcher = {0};
	size_t found = 0;

	if (!matcher_init(&matcher, "peek", call->settings.argument, err))
		return false;
	/* On to the probed function, so that --peek=malloc shows who calls it. */
	table_init(&peek.table, selection,
		   (struct table_request){.metric = selection->metric,
					  .end = END_AT_PROBE,
					  .by_cum = call->settings.cum,
					  .edges = true});
	link_edges(&peek, CALLERS);
	link_edges(&peek, CALLEES);
	for (size_t i = 0; i < peek.table.row_count; i++) {
		const struct row *row = &peek.table.rows[i];
		const struct frame *frame = &selection->frames[row->frame];

		if (!matcher_matches(&matcher, selection->functions[frame->function].name))
			continue;
		if (found++ == 0) {
			heading_write(call);
			write_titles(&peek);
		}
		write_function(&peek, row);
	}
	if (found == 0)
		return fail(
			err,
			"--peek=%s matches no function in the selected stacks: --text lists them",
			call->settings.argument);
	terminal_write_line(&peek.terminal, STYLE_DIM,
			    "A caller's or callee's share is of the function's cum.");
	return true;
}

const struct view peek_view = {
	.name = "peek", .flags = VIEW_TAKES_REGEX | VIEW_WARNS, .write = write_peek};
