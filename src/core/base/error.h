/* An error message, which names the cause and what to do about it. Not for the hit path. */
#pragma once

#include "base/compiler.h"

struct error {
	char text[1024];
};

/* Sets the message and returns false, for `return fail(err, ...)`. */
bool fail(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prefixes the current message with the formatted text and ": ". Returns false. */
bool fail_within(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* As strerror, but untranslated: gettext would call malloc. */
const char *errno_text(int number);
