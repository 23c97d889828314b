#include "report/views/bar.h"

#include <math.h>

#define LONGEST_BAR 40

void bar_write(struct line *line, int64_t value, uint64_t largest)
{
	const struct terminal *terminal = line->terminal;
	size_t width = terminal->width != 0 ? terminal->width : SIZE_MAX;
	size_t room = width > line->used ? MIN_OF(width - line->used - 1, LONGEST_BAR) : 0;
	double share = fmin((double)value_magnitude(value) / (double)MAX_OF(largest, 1), 1);
	size_t length = (size_t)ceil(share * (double)room);

	if (length != 0) {
		fprintf(terminal->out, " %s",
			terminal_style(terminal, value < 0 ? STYLE_BLUE : STYLE_RED));
		while (length-- > 0)
			fputc(value < 0 ? '-' : '#', terminal->out);
		fputs(terminal_style(terminal, STYLE_PLAIN), terminal->out);
	}
	fputc('\n', terminal->out);
	line->used = 0;
}
