#include "util/string_table.h"

#include "base/text.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = length, word;

	for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = hash64_pair(hash, word);
	}
	for (word = 0; length > 0; length--)
		word = word << 8 | (uint8_t)*text++;
	return hash64_pair(hash, word);
}

const char *string_intern(struct string_table *table, const char *text)
{
	const size_t length = strlen(text);
	const uint64_t hash = hash_text(text, length);
	const uint32_t fresh = (uint32_t)table->count;
	uint32_t known;

	for (size_t collision = 0;
	     (known = map_intern(&table->by_hash, hash, collision, fresh)) < fresh; collision++)
		if (strcmp(table->texts[known], text) == 0)
			return table->texts[known];
	char *copy = memory_checked(arena_alloc(&table->arena, length + 1));

	APPEND(table->texts, table->count) = memcpy(copy, text, length + 1);
	return copy;
}

const char *string_clean(struct string_table *table, const char *text)
{
	if (text_is_clean(text))
		return string_intern(table, text);
	AUTO(memory_release) char *clean = memory_clean(text, strlen(text));

	return string_intern(table, clean);
}

const char *string_format(struct string_table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO(memory_release) char *text = memory_vformat(format, arguments);
	va_end(arguments);
	return string_clean(table, text);
}

void string_table_deinit(struct string_table *table)
{
	arena_deinit(&table->arena);
	map_deinit(&table->by_hash);
	free((void *)table->texts);
	*table = (struct string_table){0};
}
