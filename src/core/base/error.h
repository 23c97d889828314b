/* One message that names the cause of a failure and what to do. Not for the hit path. */
#pragma once

#include "base/compiler.h"

struct error {
	char text[1024];
};

/* Sets the message and returns false, for `return fail(err, ...)`. */
bool fail(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the message that is there, and returns false. */
bool fail_within(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* As strerror, without the locale machinery, which allocates. */
const char *errno_text(int number);
