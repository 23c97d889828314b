/*
 * Go's own table of functions (pclntab), which stripping keeps. It reads that of 64-bit programs
 * built by Go 1.18 or later. The bytes are not trusted.
 */
#pragma once

#include "base/cursor.h"

struct go_table {
	uint64_t address; /* of its header */
	uint64_t text;    /* where Go's code starts; 0 until it is known */
	uint64_t names_offset;
	struct cursor names, functions;
	size_t count;
	bool has_start_lines; /* from Go 1.20 */
};

struct go_function {
	uint64_t address, size; /* with the padding after it */
	const char *name;
	bool is_assembly;
};

/* Searches a segment, whose bytes stand for those at `address`. */
bool go_table_find(struct go_table *table, struct cursor segment, uint64_t address);

/* From Go 1.26 the header lacks `text`. This looks for it in a segment of relocated data. */
void go_table_find_text(struct go_table *table, struct cursor data);

/* Functions are numbered in address order. */
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
