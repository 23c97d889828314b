#include "util/xalloc.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 8

int memory_failure_status = 2;

void *memory_checked(void *pointer)
{
	if (pointer != NULL)
		return pointer;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	exit(memory_failure_status);
}

void *memory_new(size_t count, size_t size)
{
	return memory_checked(calloc(MAX_OF(count, 1), size));
}

void *memory_resize(void *items, size_t count, size_t size)
{
	return memory_checked(reallocarray(items, MAX_OF(count, 1), size));
}

char *memory_vformat(const char *format, va_list arguments)
{
	char *text = NULL;

	return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = memory_vformat(format, arguments);
	va_end(arguments);
	return text;
}

void memory_release(void *pointer_place)
{
	void *pointer;

	__builtin_memcpy(&pointer, pointer_place, sizeof(pointer));
	free(pointer);
}

/* The capacity needs no field: it is the next power of two. */
void *memory_grow(void *items, size_t count, size_t size)
{
	if (count == 0)
		return memory_resize(items, FIRST_CAPACITY, size);
	if (count >= FIRST_CAPACITY && (count & (count - 1)) == 0)
		return memory_resize(items, 2 * count, size);
	return items;
}

void memory_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

size_t memory_rank(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

char *memory_clean(const char *text, size_t length)
{
	char *clean = NEW_ARRAY(char, TEXT_CLEAN_BYTES(length));

	text_clean(clean, TEXT_CLEAN_BYTES(length), text, length);
	return clean;
}
