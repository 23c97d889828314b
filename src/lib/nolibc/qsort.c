/* A hidden qsort, since glibc's calls the program's malloc. A heapsort needs no memory. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

struct sort_heap {
	char *items;
	size_t size;
	int (*compare)(const void *, const void *);
};

static char *item(const struct sort_heap *heap, size_t index)
{
	return heap->items + index * heap->size;
}

static void swap(char *a, char *b, size_t size)
{
	size_t at = 0;

	for (uintptr_t word = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, a + at, sizeof(word));
		memcpy(a + at, b + at, sizeof(word));
		memcpy(b + at, &word, sizeof(word));
	}
	for (; at < size; at++) {
		const char byte = a[at];

		a[at] = b[at];
		b[at] = byte;
	}
}

static void sift_down(const struct sort_heap *heap, size_t parent, size_t count)
{
	while (parent < count / 2) {
		size_t child = 2 * parent + 1;

		if (child + 1 < count &&
		    heap->compare(item(heap, child), item(heap, child + 1)) < 0)
			child++;
		if (heap->compare(item(heap, parent), item(heap, child)) >= 0)
			return;
		swap(item(heap, parent), item(heap, child), heap->size);
		parent = child;
	}
}

__asm__(".hidden qsort");

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	const struct sort_heap heap = {items, size, compare};

	for (size_t parent = count / 2; parent-- > 0;)
		sift_down(&heap, parent, count);
	while (count-- > 1) {
		swap(item(&heap, 0), item(&heap, count), size);
		sift_down(&heap, 0, count);
	}
}
