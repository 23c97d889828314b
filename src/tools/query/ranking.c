#include "query/ranking.h"

#include "reader/metric.h"
#include "util/xalloc.h"

#include <string.h>

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left;
	const struct ranked *b = right;

	if (value_magnitude(a->value) != value_magnitude(b->value))
		return ORDER_OF(value_magnitude(b->value), value_magnitude(a->value));
	return a->label != b->label ? strcmp(a->label, b->label) : ORDER_OF(a->index, b->index);
}

void ranking_sort(struct ranked *items, size_t count)
{
	memory_sort(items, count, sizeof(*items), compare_ranked);
}
