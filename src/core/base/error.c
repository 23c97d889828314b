#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(err->text, sizeof(err->text), format, arguments);
	va_end(arguments);
	return false;
}

bool fail_within(struct error *err, const char *format, ...)
{
	const struct error cause = *err;
	char context[sizeof(err->text) / 2];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	return fail(err, "%s: %s", context, cause.text);
}

const char *errno_text(int number)
{
	const char *text = strerrordesc_np(number);

	return text != NULL ? text : "Unknown error";
}
