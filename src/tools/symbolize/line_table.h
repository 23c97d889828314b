/*
 * One unit's line table, from .debug_line. libdw sorts the rows of all sequences into one list, in
 * which the lines of code that --gc-sections dropped cannot be told from those of the live code at
 * the same addresses. So this reads the section itself, and keeps the sequences apart.
 */
#pragma once

#include "symbolize/address_ranges.h"
#include "symbolize/dwarf_file.h"

/* A zeroed table is empty. */
struct line_table {
	const char *unit_directory;
	const char **directories;
	struct line_file *files;
	struct line_row *rows;
	size_t *sequence_ends; /* the rows of sequence i end here, and begin at the previous end */
	size_t directory_count, file_count, row_count, sequence_count;
	struct address_ranges sequences;
};

/* Keeps what is whole, and returns whether all was. `unit_directory` may be NULL. */
bool line_table_init(struct line_table *table, const struct dwarf_sections *sections,
		     uint64_t offset, const char *unit_directory);
void line_table_deinit(struct line_table *table);

/* False if no sequence holds the address. */
bool line_table_find(struct line_table *table, uint64_t address, uint64_t *file, uint32_t *line);

/* The normalised path of the file with that number, or NULL. It lasts as long as the table. */
const char *line_table_path(struct line_table *table, uint64_t file);
