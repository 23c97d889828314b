/* Writing for a terminal. A stream that is none gets no colour, and no width unless $COLUMNS. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_BLUE,
	STYLE_YELLOW,
};

struct terminal {
	FILE *out;
	size_t width; /* 0: lines may have any length */
	bool colour;
};

struct terminal terminal_of(FILE *out);

/* The sequence that switches to a style; empty without colour. */
const char *terminal_style(const struct terminal *terminal, enum style style);

/* Writes `name`, shortened to fit the rest of a line of which `used` columns are taken. */
void terminal_write_name(const struct terminal *terminal, const char *name, size_t used);

/* How many columns a clean text takes. */
size_t terminal_columns(const char *text);

/* A copy of at most `columns` columns, with "..." in its middle if need be. Free the result. */
char *terminal_shorten(const char *text, size_t columns);

/* Writes a sentence and a newline, folded at spaces to the terminal's width. */
void terminal_write_line(const struct terminal *terminal, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
