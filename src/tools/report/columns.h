/* Lines of right-aligned figures that end in a name, as most terminal views write them. */
#pragma once

#include "query/selection.h"
#include "util/terminal.h"

#define VALUE_COLUMNS 10
#define PERCENT_COLUMNS 6

/* Set `terminal`, and leave the rest zero. It can be reused after line_end. */
struct line {
	const struct terminal *terminal;
	size_t used;
};

void line_cell(struct line *line, const char *text, size_t columns);

/* Red for growth and blue for a fall, under --base. */
void line_value(struct line *line, const struct selection *selection, enum metric metric,
		int64_t value);

/* As a share of the selection's whole. */
void line_percent(struct line *line, const struct selection *selection, enum metric metric,
		  int64_t value);

/* Total, self, min, mean and max. With NULL, their titles. */
void line_times(struct line *line, const struct call_times *times, int64_t total_ns);

/* Writes the name, `indent` columns further in, and the newline. */
void line_end(struct line *line, size_t indent, const char *name);

/* With its sign under --base, and ~ if it is an estimate. */
struct figure value_cell(const struct selection *selection, enum metric metric, int64_t value);
