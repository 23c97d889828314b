#include "runtime/python/code_lines.h"

#include "base/hit_path.h"

#define CODE_UNIT_BYTES 2
#define NO_LINE_IN_3_10 (-128)

/* From 3.11 on, an entry's first byte has this bit, then four of its kind and three of length. */
#define ENTRY_START 0x80

enum entry_kind {
	ENTRY_SAME_LINE = 10, /* and 11 and 12 move on by one and two */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG = 14,
	ENTRY_NO_LINE = 15,
};

/* Pairs of an offset's step, and the line's step from there on. */
static int64_t find_in_3_9(const struct line_table *table, intptr_t offset)
{
	int64_t line = table->first_line;

	for (size_t i = 0; i + 1 < table->size; i += 2) {
		offset -= table->bytes[i];
		if (offset < 0)
			break;
		line += (int8_t)table->bytes[i + 1];
	}
	return line;
}

/* Pairs of a range's length, and the step to its line. */
static int64_t find_in_3_10(const struct line_table *table, intptr_t offset)
{
	int64_t line = table->first_line;

	for (size_t i = 0; i + 1 < table->size; i += 2) {
		const int8_t step = (int8_t)table->bytes[i + 1];

		line += step != NO_LINE_IN_3_10 ? step : 0;
		offset -= table->bytes[i];
		if (offset < 0)
			return step != NO_LINE_IN_3_10 ? line : 0;
	}
	return 0;
}

/* Six bits a byte, lowest first. The lowest bit of all is the sign. */
static int64_t signed_varint(const struct line_table *table, size_t at)
{
	int64_t value = 0;

	for (unsigned shift = 0; at < table->size && shift < 36; shift += 6) {
		value |= (int64_t)(table->bytes[at] & 0x3f) << shift;
		if ((table->bytes[at++] & 0x40) == 0)
			break;
	}
	return value % 2 != 0 ? -(value >> 1) : value >> 1;
}

static int64_t find_in_3_11(const struct line_table *table, intptr_t offset)
{
	int64_t line = table->first_line;

	for (size_t i = 0; i < table->size; i++) {
		const uint8_t head = table->bytes[i];
		const int kind = head >> 3 & 0xf;

		if ((head & ENTRY_START) == 0)
			continue;
		if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
			line += signed_varint(table, i + 1);
		else if (kind > ENTRY_SAME_LINE && kind < ENTRY_NO_COLUMNS)
			line += kind - ENTRY_SAME_LINE;
		offset -= (intptr_t)((head & 7) + 1) * CODE_UNIT_BYTES;
		if (offset < 0)
			return kind != ENTRY_NO_LINE ? line : 0;
	}
	return 0;
}

int line_table_find(const struct line_table *table, intptr_t offset)
{
	const int64_t line = offset < 0           ? table->first_line
			     : table->minor == 9  ? find_in_3_9(table, offset)
			     : table->minor == 10 ? find_in_3_10(table, offset)
						  : find_in_3_11(table, offset);

	return line > 0 && line <= INT32_MAX ? (int)line : 0;
}
