#include "launch/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/ascii.h"
#include "base/text.h"
#include "util/xalloc.h"

static PRINTF_LIKE(2, 0) void say_line(const char *prefix, const char *format, va_list arguments)
{
	char raw[8192];
	char clean[TEXT_CLEAN_BYTES(sizeof(raw))];

	(void)vsnprintf(raw, sizeof(raw), format, arguments);
	(void)text_clean(clean, sizeof(clean), raw, strlen(raw));
	(void)fprintf(stderr, "%s%s\n", prefix, clean);
}

void print_message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_line("trapprof: ", format, arguments);
	va_end(arguments);
}

void print_continuation(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_line("  ", format, arguments);
	va_end(arguments);
}

static bool needs_quotes(const char *word)
{
	while (ascii_is_word(*word) || (*word != '\0' && strchr("%+,-./:=@", *word) != NULL))
		word++;
	return *word != '\0';
}

/* $'...' is the one form that can spell a control character in clean text. */
char *shell_quoted(const char *word)
{
	if (!needs_quotes(word))
		return memory_format("%s", word);
	if (text_is_clean(word) && strchr(word, '\'') == NULL)
		return memory_format("'%s'", word);

	AUTO(memory_release) char *escaped = NEW_ARRAY(char, 2 * strlen(word) + 1);
	size_t length = 0;

	for (; *word != '\0'; word++) {
		if (*word == '\'' || *word == '\\')
			escaped[length++] = '\\';
		escaped[length++] = *word;
	}

	AUTO(memory_release) char *clean = memory_clean(escaped, length);

	return memory_format("$'%s'", clean);
}
