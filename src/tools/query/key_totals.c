#include "query/key_totals.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

static int compare_totals(const void *left, const void *right)
{
	const struct key_total *a = left;
	const struct key_total *b = right;

	if (value_magnitude(a->rank) != value_magnitude(b->rank))
		return ORDER_OF(value_magnitude(b->rank), value_magnitude(a->rank));
	return strverscmp(a->key != NULL ? a->key : "", b->key != NULL ? b->key : "");
}

void key_totals_init(struct key_totals *totals, const struct selection *selection)
{
	AUTO(map_deinit) struct map seen = {0};

	*totals = (struct key_totals){0};
	for (size_t i = 0; i < selection->stack_count; i++) {
		const char *key = selection->stacks[i].key;
		const uint32_t fresh = (uint32_t)totals->count;
		const uint32_t index = map_intern(&seen, (uintptr_t)key, 0, fresh);

		if (index >= fresh)
			APPEND(totals->keys, totals->count) = (struct key_total){.key = key};
		struct key_total *total = &totals->keys[index];

		for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
			if (selection->values[metric] != NULL)
				total->values[metric] = value_add(total->values[metric],
								  selection->values[metric][i]);
		if (selection->times != NULL)
			call_times_add(&total->times, &selection->times[i]);
		total->rank = total->values[selection->metric];
	}
	memory_sort(totals->keys, totals->count, sizeof(*totals->keys), compare_totals);
}

void key_totals_deinit(struct key_totals *totals)
{
	free(totals->keys);
	*totals = (struct key_totals){0};
}
