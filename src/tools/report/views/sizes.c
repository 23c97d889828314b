/* --sizes: a heap's blocks by the size requested, in classes that double. */
#include "report/views/bar.h"
#include "report/views/heading.h"

#define SIZE_COLUMN 16

struct size_chart {
	struct terminal terminal;
	const struct selection *selection;
	enum metric columns[3]; /* the last is the one that is drawn */
	size_t column_count;
	uint64_t largest;
};

/* 2^exponent bytes, exactly. */
static struct figure power_of_two(unsigned exponent)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%u%s", 1U << exponent % 10,
		 units[exponent / 10]);
	return figure;
}

static void write_class(struct line *line, unsigned size_class)
{
	char text[2 * sizeof(struct figure) + 2];

	/* Small classes are named by their first size; "1KiB-2KiB" reads better than "1025B-2KiB".
	 */
	if (size_class <= 2)
		snprintf(text, sizeof(text), "%uB", size_class);
	else if (size_class <= 11)
		snprintf(text, sizeof(text), "%uB-%s", (1U << (size_class - 2)) + 1,
			 power_of_two(size_class - 1).text);
	else
		snprintf(text, sizeof(text), "%s-%s", power_of_two(size_class - 2).text,
			 power_of_two(size_class - 1).text);
	line_cell(line, text, SIZE_COLUMN);
}

static void write_titles(const struct size_chart *chart)
{
	struct line line = {.terminal = &chart->terminal};

	line_cell(&line, "size", SIZE_COLUMN);
	for (size_t i = 0; i < chart->column_count; i++)
		line_cell(&line, metric_name(chart->columns[i]), VALUE_COLUMNS);
	fprintf(chart->terminal.out, "%*s\n", PERCENT_COLUMNS, "share");
}

static void write_row(const struct size_chart *chart, unsigned size_class)
{
	const struct selection *selection = chart->selection;
	const int64_t *values = selection->sizes[size_class];
	struct line line = {.terminal = &chart->terminal};

	write_class(&line, size_class);
	for (size_t i = 0; i < chart->column_count; i++)
		line_value(&line, selection, chart->columns[i], values[chart->columns[i]]);
	line_percent(&line, selection, selection->metric, values[selection->metric]);
	bar_write(&line, values[selection->metric], chart->largest);
}

static bool is_used(const struct size_chart *chart, unsigned size_class)
{
	for (size_t i = 0; i < chart->column_count; i++) {
		if (chart->selection->sizes[size_class][chart->columns[i]] != 0)
			return true;
	}
	return false;
}

static bool write_sizes(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	struct size_chart chart = {.terminal = terminal_of(call->out), .selection = selection};
	unsigned first = SIZE_CLASSES, last = 0;

	(void)err;
	for (enum metric metric = METRIC_COUNT; metric <= METRIC_BYTES; metric++) {
		if (metric != selection->metric)
			chart.columns[chart.column_count++] = metric;
	}
	chart.columns[chart.column_count++] = selection->metric;
	for (unsigned i = 0; i < SIZE_CLASSES; i++) {
		if (!is_used(&chart, i))
			continue;
		first = MIN_OF(first, i);
		last = i;
		chart.largest = MAX_OF(chart.largest,
				       value_magnitude(selection->sizes[i][selection->metric]));
	}
	heading_write(call);
	write_titles(&chart);
	for (unsigned i = first; i <= last; i++)
		write_row(&chart, i);
	return true;
}

const struct view sizes_view = {
	.name = "sizes", .flags = VIEW_HEAP | VIEW_WARNS, .write = write_sizes};
