#include "util/xalloc.h"

#include "base/text.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_CAPACITY 8
#define RADIX_BITS 11
/* glibc takes no higher threshold for mmap. */
#define HUGE_HEAP_BYTES (32 << 20)

int memory_failure_status = 2;

void *memory_checked(void *pointer)
{
	if (pointer != NULL)
		return pointer;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	exit(memory_failure_status);
}

void memory_use_huge_pages(void)
{
	static bool is_done;
	const uintptr_t page = (uintptr_t)getpagesize();

	if (is_done)
		return;
	is_done = true;
	mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_BYTES);
	/* This grows the heap once, and later blocks are cut from the same range. */
	char *volatile block = malloc(HUGE_HEAP_BYTES - 2 * page);

	if (block != NULL)
		madvise((void *)ROUND_UP((uintptr_t)block, page), HUGE_HEAP_BYTES - 4 * page,
			MADV_HUGEPAGE);
	free(block);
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

static uint64_t key_at(const void *items, size_t index, size_t size)
{
	return *(const uint64_t *)((const char *)items + index * size);
}

void memory_sort_by_key(void *items, size_t count, size_t size)
{
	const uint64_t mask = (1U << RADIX_BITS) - 1;
	AUTO(memory_release) char *spare = memory_resize(NULL, count, size);
	char *from = items, *to = spare;
	uint64_t all_bits = 0;

	for (size_t i = 0; i < count; i++)
		all_bits |= key_at(items, i, size);
	for (unsigned shift = 0; shift < 64 && all_bits >> shift != 0; shift += RADIX_BITS) {
		size_t next[(1U << RADIX_BITS) + 1] = {0};
		char *const sorted = to;

		for (size_t i = 0; i < count; i++)
			next[(key_at(from, i, size) >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < count; i++)
			memcpy(to + size * next[key_at(from, i, size) >> shift & mask]++,
			       from + size * i, size);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * size);
}

size_t memory_rank(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (key_at(items, middle, size) <= key)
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
