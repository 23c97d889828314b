/* snprintf, for integers, characters, strings and pointers, with the flags '-' and '0'. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/compiler.h"

__asm__(".hidden vsnprintf, snprintf, sprintf");

struct printed {
	char *text;
	size_t capacity;
	size_t length; /* may exceed the capacity */
};

struct conversion {
	bool is_left_aligned, pads_with_zeros;
	int width, precision; /* a negative precision is none */
	size_t bytes;         /* of an integer argument */
};

static void put_char(struct printed *out, char byte)
{
	if (out->length + 1 < out->capacity)
		out->text[out->length] = byte;
	out->length++;
}

static void put_padded(struct printed *out, const struct conversion *how, const char *prefix,
		       const char *text, size_t length)
{
	const size_t used = strlen(prefix) + length;
	size_t padding = (size_t)how->width > used ? (size_t)how->width - used : 0;

	for (; padding > 0 && !how->is_left_aligned && !how->pads_with_zeros; padding--)
		put_char(out, ' ');
	while (*prefix != '\0')
		put_char(out, *prefix++);
	for (; padding > 0 && !how->is_left_aligned; padding--)
		put_char(out, '0');
	for (size_t i = 0; i < length; i++)
		put_char(out, text[i]);
	for (; padding > 0; padding--)
		put_char(out, ' ');
}

static void put_number(struct printed *out, const struct conversion *how, const char *prefix,
		       uint64_t value, char letter)
{
	const char *digits = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	const unsigned base = letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
	char text[24];
	size_t at = sizeof(text);

	do
		text[--at] = digits[value % base];
	while ((value /= base) != 0 || (at > 0 && (int)(sizeof(text) - at) < how->precision));
	put_padded(out, how, prefix, text + at, sizeof(text) - at);
}

static int read_count(const char **format, va_list *arguments)
{
	int count = 0;

	if (**format == '*') {
		++*format;
		return va_arg(*arguments, int);
	}
	for (; **format >= '0' && **format <= '9'; ++*format)
		count = 10 * count + (**format - '0');
	return count;
}

/* Leaves `format` at the conversion's letter. */
static struct conversion read_conversion(const char **format, va_list *arguments)
{
	struct conversion how = {.precision = -1, .bytes = sizeof(int)};

	for (; **format == '-' || **format == '0'; ++*format)
		*(**format == '-' ? &how.is_left_aligned : &how.pads_with_zeros) = true;
	how.width = read_count(format, arguments);
	if (how.width < 0) {
		how.is_left_aligned = true;
		how.width = -how.width;
	}
	if (**format == '.') {
		++*format;
		how.precision = read_count(format, arguments);
	}
	for (; **format != '\0' && strchr("hlztj", **format) != NULL; ++*format) {
		if (**format == 'j' || (**format == 'l' && (*format)[-1] == 'l'))
			how.bytes = sizeof(uint64_t);
		else if (**format != 'h')
			how.bytes = sizeof(long);
	}
	return how;
}

static void put_argument(struct printed *out, const struct conversion *how, char letter,
			 va_list *arguments)
{
	const bool is_wide = how->bytes == sizeof(uint64_t);

	if (letter == 'd' || letter == 'i') {
		const int64_t value =
			is_wide ? va_arg(*arguments, int64_t) : va_arg(*arguments, int);

		put_number(out, how, value < 0 ? "-" : "",
			   value < 0 ? -(uint64_t)value : (uint64_t)value, 'u');
	} else if (letter == 'u' || letter == 'o' || letter == 'x' || letter == 'X') {
		put_number(out, how, "",
			   is_wide ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned),
			   letter);
	} else if (letter == 'p') {
		put_number(out, how, "0x", (uintptr_t)va_arg(*arguments, void *), 'x');
	} else if (letter == 's') {
		const char *text = va_arg(*arguments, const char *);

		text = text != NULL ? text : "(null)";
		put_padded(out, how, "", text,
			   how->precision < 0 ? strlen(text)
					      : strnlen(text, (size_t)how->precision));
	} else if (letter == 'c') {
		put_padded(out, how, "", &(char){(char)va_arg(*arguments, int)}, 1);
	} else {
		put_char(out, letter);
	}
}

int vsnprintf(char *text, size_t capacity, const char *format, va_list arguments)
{
	struct printed out = {.text = text, .capacity = capacity};
	va_list rest;

	va_copy(rest, arguments);
	while (*format != '\0') {
		if (*format++ != '%') {
			put_char(&out, format[-1]);
			continue;
		}
		const struct conversion how = read_conversion(&format, &rest);

		if (*format != '\0')
			put_argument(&out, &how, *format++, &rest);
	}
	va_end(rest);
	if (capacity > 0)
		text[MIN_OF(out.length, capacity - 1)] = '\0';
	return (int)out.length;
}

int snprintf(char *text, size_t capacity, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const int length = vsnprintf(text, capacity, format, arguments);

	va_end(arguments);
	return length;
}

int sprintf(char *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const int length = vsnprintf(text, SIZE_MAX, format, arguments);

	va_end(arguments);
	return length;
}
