#include "symbolize/address_ranges.h"

#include "util/xalloc.h"

#include <stdlib.h>

/* Ranges nest where gold has left those of discarded code at their offsets in a section. */
#define MAX_NESTED 16

struct item_range {
	uint64_t start, end;
	uint32_t item;
};

bool address_ranges_add(struct address_ranges *list, uint64_t start, uint64_t end, size_t item)
{
	/* Linkers leave discarded code at 0, at 1 or at the highest address. */
	if (start <= 1 || start >= end)
		return false;
	APPEND(list->ranges, list->count) = (struct item_range){start, end, (uint32_t)item};
	list->is_sorted = false;
	return true;
}

/* Of the units that claim one copy of a C++ inline function, the first has the true lines. */
static int compare_ranges(const void *left, const void *right)
{
	const struct item_range *a = left;
	const struct item_range *b = right;

	return a->start != b->start ? ORDER_OF(a->start, b->start) : ORDER_OF(b->item, a->item);
}

uint32_t address_ranges_find(struct address_ranges *list, uint64_t address)
{
	if (!list->is_sorted)
		memory_sort(list->ranges, list->count, sizeof(*list->ranges), compare_ranges);
	list->is_sorted = true;
	const size_t rank = memory_rank(list->ranges, list->count, sizeof(*list->ranges), address);

	for (size_t i = rank; i > 0 && rank - i < MAX_NESTED; i--)
		if (address < list->ranges[i - 1].end)
			return list->ranges[i - 1].item;
	return NO_RANGE;
}

void address_ranges_deinit(struct address_ranges *list)
{
	free(list->ranges);
	*list = (struct address_ranges){0};
}
