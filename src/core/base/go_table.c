#include "base/go_table.h"

/* The magic number, two zeros, the smallest instruction's size and a pointer's size. */
#define HEADER_1_18 0x08010000fffffff0U
#define HEADER_1_20 0x08010000fffffff1U
#define HEADER_BYTES 72
#define FLAG_ASSEMBLY 4
/* In a struct _func, after the name: args, deferreturn, three pc tables, npcdata, cuOffset. */
#define SKIPPED_FIELDS 7
/* In a struct moduledata, after the names' address: their size, five slices and findfunctab. */
#define WORDS_BEFORE_MINPC 18

static struct cursor from_offset(struct cursor bytes, uint64_t offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

static bool read_header(struct go_table *table, const struct cursor whole, uint64_t address)
{
	struct cursor header = whole;
	struct go_function first;

	*table = (struct go_table){.address = address,
				   .has_start_lines = cursor_u64(&header) == HEADER_1_20};

	const uint64_t count = cursor_u64(&header);

	(void)cursor_u64(&header);
	table->text = cursor_u64(&header);
	table->names_offset = cursor_u64(&header);
	cursor_take(&header, 3 * sizeof(uint64_t));
	table->names = from_offset(whole, table->names_offset);
	table->functions = from_offset(whole, cursor_u64(&header));
	table->count = (size_t)count;
	return table->names_offset >= HEADER_BYTES &&
	       count < cursor_left(&table->functions) / sizeof(uint64_t) &&
	       go_table_function(table, 0, &first);
}

bool go_table_find(struct go_table *table, struct cursor segment, uint64_t address)
{
	const uint8_t *const start = segment.at;

	for (cursor_take(&segment, -address % sizeof(uint64_t));
	     cursor_left(&segment) >= HEADER_BYTES;) {
		const struct cursor here = segment;
		const uint64_t word = cursor_u64(&segment);

		if ((word == HEADER_1_18 || word == HEADER_1_20) &&
		    read_header(table, here, address + (uint64_t)(here.at - start)))
			return true;
	}
	return false;
}

void go_table_find_text(struct go_table *table, struct cursor data)
{
	struct cursor entries = table->functions;

	while (table->text == 0 && cursor_left(&data) >= sizeof(uint64_t)) {
		if (cursor_u64(&data) != table->address)
			continue;
		struct cursor rest = data;

		if (cursor_u64(&rest) != table->address + table->names_offset)
			continue;
		cursor_take(&rest, WORDS_BEFORE_MINPC * sizeof(uint64_t));
		table->text = cursor_u64(&rest) - cursor_u32(&entries);
	}
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
	struct cursor entry = from_offset(table->functions, (uint64_t)index * 2 * sizeof(uint32_t));
	const uint32_t start = cursor_u32(&entry);
	struct cursor fields = from_offset(table->functions, cursor_u32(&entry));
	const uint32_t end = cursor_u32(&entry);
	const bool is_its_own = cursor_u32(&fields) == start;
	struct cursor name = from_offset(table->names, cursor_u32(&fields));

	/* The flags follow the start line and the function's id. */
	cursor_take(&fields,
		    (SKIPPED_FIELDS + (size_t)table->has_start_lines) * sizeof(uint32_t) + 1);
	*function = (struct go_function){table->text + start, end - start, cursor_text(&name),
					 (cursor_u8(&fields) & FLAG_ASSEMBLY) != 0};
	return index < table->count && is_its_own && start <= end && !entry.failed &&
	       !fields.failed && !name.failed;
}
