#include "base/span.h"

#include <string.h>

#include "base/ascii.h"

#define LONGEST_COMPARED 255

struct span span_of(const char *text)
{
	return (struct span){text, strlen(text)};
}

struct span span_after(struct span span, size_t count)
{
	return (struct span){span.start + count, span.length - count};
}

static struct span skip_blanks(struct span span)
{
	while (span.length > 0 && ascii_is_space(span.start[0]))
		span = span_after(span, 1);
	return span;
}

struct span span_trim(struct span span)
{
	while (span.length > 0 && ascii_is_space(span.start[span.length - 1]))
		span.length--;
	return skip_blanks(span);
}

bool span_take(struct span *span, const char *prefix)
{
	size_t length = 0;

	for (; prefix[length] != '\0'; length++)
		if (length == span->length ||
		    ascii_lower(span->start[length]) != ascii_lower(prefix[length]))
			return false;
	*span = span_after(*span, length);
	return true;
}

bool span_is(struct span span, const char *word)
{
	return span_take(&span, word) && span.length == 0;
}

struct span span_take_until(struct span *span, char separator)
{
	const char *found = memchr(span->start, separator, span->length);
	const struct span before = {span->start,
				    found != NULL ? (size_t)(found - span->start) : span->length};

	*span = span_after(*span, before.length + (found != NULL));
	return before;
}

struct span span_take_word(struct span *span)
{
	const struct span rest = skip_blanks(*span);
	struct span word = {rest.start, 0};

	while (word.length < rest.length && !ascii_is_space(rest.start[word.length]))
		word.length++;
	*span = span_after(rest, word.length);
	return word;
}

struct span span_take_identifier(struct span *span)
{
	struct span word = {span->start, 0};

	while (word.length < span->length && ascii_is_word(span->start[word.length]))
		word.length++;
	*span = span_after(*span, word.length);
	return word;
}

static unsigned digit_value(char c)
{
	if (ascii_is_digit(c))
		return (unsigned)(c - '0');
	return ascii_is_letter(c) ? (unsigned)(ascii_lower(c) - 'a' + 10) : ~0U;
}

bool span_take_number(struct span *span, uint64_t *value)
{
	struct span rest = *span;
	const unsigned base = span_take(&rest, "0x") ? 16 : 10;
	size_t digits = 0;

	*value = 0;
	for (; digits < rest.length && digit_value(rest.start[digits]) < base; digits++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit_value(rest.start[digits]), value))
			return false;
	if (digits == 0)
		return false;
	*span = span_after(rest, digits);
	return true;
}

bool span_to_number(struct span span, uint64_t *value)
{
	return span_take_number(&span, value) && span.length == 0;
}

static uint64_t take_millionths(struct span *span)
{
	uint64_t millionths = 0;

	for (uint64_t place = 100000; span->length > 0 && ascii_is_digit(span->start[0]);
	     place /= 10) {
		millionths += place * digit_value(span->start[0]);
		*span = span_after(*span, 1);
	}
	return millionths;
}

bool span_to_size(struct span span, uint64_t *bytes)
{
	static const char *const units[] = {"k", "m", "g", "t"};
	uint64_t unit = 1;

	if (!span_take_number(&span, bytes))
		return false;

	const uint64_t millionths = span_take(&span, ".") ? take_millionths(&span) : 0;

	span = skip_blanks(span);
	for (size_t i = 0; i < COUNT_OF(units) && unit == 1; i++)
		if (span_take(&span, units[i]))
			unit <<= 10 * (i + 1);
	if (span.length > 0 && !span_is(span, "b") && !(unit > 1 && span_is(span, "ib")))
		return false;
	return (unit > 1 || millionths == 0) && !__builtin_mul_overflow(*bytes, unit, bytes) &&
	       !__builtin_add_overflow(*bytes, millionths * unit / 1000000, bytes);
}

bool span_to_time(struct span span, uint64_t *ns)
{
	static const struct {
		char name[4];
		uint64_t ns;
	} units[] = {{"ns", 1},         {"us", 1000},       {"µs", 1000},        {"ms", 1000000},
		     {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000}};

	if (!span_take_number(&span, ns))
		return false;

	const uint64_t millionths = span_take(&span, ".") ? take_millionths(&span) : 0;

	span = skip_blanks(span);
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (span_is(span, units[i].name))
			return !__builtin_mul_overflow(*ns, units[i].ns, ns) &&
			       !__builtin_add_overflow(*ns, millionths * units[i].ns / 1000000, ns);
	return span.length == 0 && *ns == 0 && millionths == 0;
}

static bool same_letter(char a, char b)
{
	return ascii_lower(a) == ascii_lower(b);
}

size_t span_distance(struct span a, struct span b)
{
	unsigned rows[3][LONGEST_COMPARED + 1];

	if (a.length > LONGEST_COMPARED || b.length > LONGEST_COMPARED)
		return MAX_OF(a.length, b.length);
	for (unsigned j = 0; j <= b.length; j++)
		rows[0][j] = j;
	for (unsigned i = 1; i <= a.length; i++) {
		unsigned *row = rows[i % 3];
		const unsigned *above = rows[(i + 2) % 3];

		row[0] = i;
		for (unsigned j = 1; j <= b.length; j++) {
			const unsigned changed = !same_letter(a.start[i - 1], b.start[j - 1]);

			row[j] = MIN_OF(MIN_OF(above[j], row[j - 1]) + 1, above[j - 1] + changed);
			if (i > 1 && j > 1 && same_letter(a.start[i - 1], b.start[j - 2]) &&
			    same_letter(a.start[i - 2], b.start[j - 1]))
				row[j] = MIN_OF(row[j], rows[(i + 1) % 3][j - 2] + 1);
		}
	}
	return rows[a.length % 3][b.length];
}
