/* sort COUNT: a merge sort made of small functions, for profilers that time every call. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OUT_OF_LINE __attribute__((noinline))

OUT_OF_LINE uint32_t key(uint32_t item)
{
	item *= 2654435761U;
	return item ^ (item >> 15);
}

OUT_OF_LINE int precedes(uint32_t first, uint32_t second)
{
	return key(first) < key(second);
}

OUT_OF_LINE void merge(const uint32_t *items, size_t half, size_t count, uint32_t *merged)
{
	size_t left = 0, right = half;

	while (left < half && right < count)
		*merged++ = precedes(items[right], items[left]) ? items[right++] : items[left++];
	while (left < half)
		*merged++ = items[left++];
	while (right < count)
		*merged++ = items[right++];
}

OUT_OF_LINE void sort(uint32_t *items, size_t count, uint32_t *scratch)
{
	if (count < 2)
		return;
	sort(items, count / 2, scratch);
	sort(items + count / 2, count - count / 2, scratch);
	merge(items, count / 2, count, scratch);
	memcpy(items, scratch, count * sizeof(*items));
}

int main(int argc, char **argv)
{
	const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	uint32_t *items = calloc(2 * count + 1, sizeof(*items));

	if (items == NULL)
		return 1;
	for (size_t i = 0; i < count; i++)
		items[i] = (uint32_t)i;
	sort(items, count, items + count);
	printf("%u\n", items[count / 2]);
	free(items);
	return 0;
}
