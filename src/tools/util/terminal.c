#include "util/terminal.h"

#include "base/text.h"
#include "util/xalloc.h"

#include <bsd/stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define ELLIPSIS "..."
#define NARROWEST_NAME 16
#define WIDEST 10000

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value != NULL && value[0] != '\0';
}

struct terminal terminal_of(FILE *out)
{
	const char *kind = getenv("TERM");
	const char *columns = getenv("COLUMNS");
	const bool is_terminal = isatty(fileno(out));
	struct terminal terminal = {.out = out};
	struct winsize size = {0};

	terminal.colour =
		is_terminal && !is_set("NO_COLOR") && (kind == NULL || strcmp(kind, "dumb") != 0);
	if (columns != NULL)
		terminal.width = (size_t)strtonum(columns, 0, WIDEST, NULL);
	if (is_terminal && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
		terminal.width = size.ws_col;
	return terminal;
}

const char *terminal_style(const struct terminal *terminal, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_BLUE] = "\033[34m", [STYLE_YELLOW] = "\033[33m",
	};

	return terminal->colour ? sequences[style] : "";
}

/* Steps over one character, and returns its columns. */
static size_t step(const char **text)
{
	uint32_t code = 0;
	const size_t length = text_decode(*text, strnlen(*text, 4), &code);
	const int columns = wcwidth((wchar_t)code);

	*text += MAX_OF(length, 1);
	return length > 1 && columns >= 0 ? (size_t)columns : 1;
}

size_t terminal_columns(const char *text)
{
	size_t columns = 0;

	while (*text != '\0')
		columns += step(&text);
	return columns;
}

/* The end of the longest start of `text` that takes at most `columns`. */
static const char *skip_columns(const char *text, size_t columns)
{
	for (size_t used = 0; *text != '\0';) {
		const char *next = text;

		used += step(&next);
		if (used > columns)
			break;
		text = next;
	}
	return text;
}

char *terminal_shorten(const char *text, size_t columns)
{
	size_t left = terminal_columns(text);

	if (left <= columns || columns <= strlen(ELLIPSIS))
		return memory_format("%.*s", (int)(skip_columns(text, columns) - text), text);
	const size_t kept = columns - strlen(ELLIPSIS);
	const char *tail = text;

	while (left > kept / 2)
		left -= step(&tail);
	return memory_format("%.*s" ELLIPSIS "%s", (int)(skip_columns(text, kept - left) - text),
			     text, tail);
}

void terminal_write_name(const struct terminal *terminal, const char *name, size_t used)
{
	if (terminal->width == 0) {
		fputs(name, terminal->out);
		return;
	}
	const size_t room = MAX_OF(terminal->width, used + NARROWEST_NAME) - used;
	AUTO(memory_release) char *shortened = terminal_shorten(name, room);

	fputs(shortened, terminal->out);
}

void terminal_write_line(const struct terminal *terminal, enum style style, const char *format, ...)
{
	static const char indent[] = "  ";
	va_list arguments;

	va_start(arguments, format);
	AUTO(memory_release) char *text = memory_vformat(format, arguments);
	va_end(arguments);
	const char *rest = text;
	size_t room = terminal->width != 0 ? MAX_OF(terminal->width, NARROWEST_NAME) : SIZE_MAX;

	if (style != STYLE_PLAIN)
		fputs(terminal_style(terminal, style), terminal->out);
	for (const char *end; *(end = skip_columns(rest, room)) != '\0';) {
		const char *space = memrchr(rest + 1, ' ', (size_t)(end - rest));

		room -= rest == text ? strlen(indent) : 0;
		end = space != NULL ? space : end;
		fprintf(terminal->out, "%.*s\n%s", (int)(end - rest), rest, indent);
		rest = end + (space != NULL);
	}
	fprintf(terminal->out, "%s%s\n", rest,
		style != STYLE_PLAIN ? terminal_style(terminal, STYLE_PLAIN) : "");
}
