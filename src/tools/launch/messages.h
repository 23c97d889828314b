/* The launcher's lines on standard error, and its own exit statuses. */
#pragma once

#include "base/compiler.h"

/* As for env. */
enum launch_status {
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

/* Prints "trapprof: TEXT" as one cleaned line, in one write. */
void print_message(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same without the prefix, for a line that continues the last. */
void print_continuation(const char *format, ...) PRINTF_LIKE(1, 2);

/* A word as it must be typed in a shell. Free the result. */
char *shell_quoted(const char *word);
