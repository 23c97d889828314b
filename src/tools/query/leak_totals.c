#include "query/leak_totals.h"

#include "util/xalloc.h"

static const struct profile_scanned *scanned_of(const struct selection *selection,
						const struct kept_counters *kept, int64_t *sign)
{
	const struct input *input = &selection->inputs->files[kept->file];

	*sign = input->is_base ? -1 : 1;
	return profile_scanned(&input->profile, kept->counters);
}

static void add(int64_t *sum, uint64_t amount, int64_t sign)
{
	*sum = value_add(*sum, (int64_t)(amount * (uint64_t)sign));
}

bool leak_totals_of(const struct selection *selection, struct leak_totals *totals)
{
	*totals = (struct leak_totals){0};
	if (selection->values[METRIC_LOST] == NULL)
		return false;
	for (size_t i = 0; i < selection->kept_count; i++) {
		int64_t sign = 0;
		const struct profile_scanned *scanned =
			scanned_of(selection, &selection->kept[i], &sign);

		for (enum leak_class class = 0; scanned != NULL && class < LEAK_CLASSES; class ++) {
			add(&totals->bytes[class], scanned->bytes[class], sign);
			add(&totals->blocks[class], scanned->blocks[class], sign);
		}
	}
	return true;
}

int64_t *leak_blocks_by_stack(const struct selection *selection, enum metric metric)
{
	int64_t *blocks = NEW_ARRAY(int64_t, selection->stack_count);

	for (size_t i = 0; i < selection->kept_count; i++) {
		int64_t sign = 0;
		const struct profile_scanned *scanned =
			scanned_of(selection, &selection->kept[i], &sign);

		if (scanned == NULL)
			continue;
		const profile_u64 *counts = scanned->blocks;

		add(&blocks[selection->kept[i].stack],
		    metric == METRIC_LOST
			    ? counts[LEAK_DEFINITE] + counts[LEAK_INDIRECT]
			    : counts[metric == METRIC_REACHABLE ? LEAK_REACHABLE : LEAK_POSSIBLE],
		    sign);
	}
	return blocks;
}
