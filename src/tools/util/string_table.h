/* Interned strings: one copy of each, so that equal strings are equal pointers. */
#pragma once

#include "os/arena.h"
#include "util/hash_map.h"

/* A zeroed table is empty. Its strings last until string_table_deinit. */
struct string_table {
	struct arena arena;
	struct map by_hash; /* (hash, how many earlier strings have that hash) */
	const char **texts;
	size_t count;
};

const char *string_intern(struct string_table *table, const char *text);

/* Interns untrusted bytes as a "clean" string: valid UTF-8 with no control character. */
const char *string_clean(struct string_table *table, const char *text);

/* Formats as printf does, then cleans and interns. */
const char *string_format(struct string_table *table, const char *format, ...) PRINTF_LIKE(2, 3);

void string_table_deinit(struct string_table *table);
