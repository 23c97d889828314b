#include "report/columns.h"

#include <string.h>

#define TIME_COLUMNS 7

void line_cell(struct line *line, const char *text, size_t columns)
{
	fprintf(line->terminal->out, "%*s ", (int)columns, text);
	line->used += MAX_OF(columns, strlen(text)) + 1;
}

struct figure value_cell(const struct selection *selection, enum metric metric, int64_t value)
{
	struct figure cell;

	snprintf(cell.text, sizeof(cell.text), "%s%s%.28s",
		 selection->estimated && value != 0 ? "~" : "",
		 selection->inputs->has_base && value > 0 ? "+" : "",
		 figure_of(metric, value).text);
	return cell;
}

void line_value(struct line *line, const struct selection *selection, enum metric metric,
		int64_t value)
{
	const bool changed = selection->inputs->has_base && value != 0;

	if (changed)
		fputs(terminal_style(line->terminal, value > 0 ? STYLE_RED : STYLE_BLUE),
		      line->terminal->out);
	line_cell(line, value_cell(selection, metric, value).text, VALUE_COLUMNS);
	if (changed)
		fputs(terminal_style(line->terminal, STYLE_PLAIN), line->terminal->out);
}

void line_percent(struct line *line, const struct selection *selection, enum metric metric,
		  int64_t value)
{
	line_cell(line, figure_percent(value, selection->whole[metric]).text, PERCENT_COLUMNS);
}

void line_times(struct line *line, const struct call_times *times, int64_t total_ns)
{
	static const char *const titles[] = {"total", "self", "min", "mean", "max"};

	if (times == NULL || times->timed <= 0) {
		for (size_t i = 0; i < COUNT_OF(titles); i++)
			line_cell(line, times == NULL ? titles[i] : "-", TIME_COLUMNS);
		return;
	}
	const int64_t values[] = {total_ns, times->self_ns, times->min_ns,
				  times->total_ns / times->timed, times->max_ns};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		line_cell(line, figure_time(values[i]).text, TIME_COLUMNS);
}

void line_end(struct line *line, size_t indent, const char *name)
{
	const size_t width = line->terminal->width;

	if (width != 0)
		indent = MIN_OF(indent, (MAX_OF(width, line->used) - line->used) / 2);
	fprintf(line->terminal->out, " %*s", (int)indent, "");
	terminal_write_name(line->terminal, name, line->used + 1 + indent);
	putc('\n', line->terminal->out);
	line->used = 0;
}
