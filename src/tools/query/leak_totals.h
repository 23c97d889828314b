/* What the chosen snapshots found of a selection's stacks, in memcheck's four classes. */
#pragma once

#include "query/selection.h"
#include "reader/memory_records.h"

/* After the filters, less the base's. */
struct leak_totals {
	int64_t bytes[LEAK_CLASSES], blocks[LEAK_CLASSES];
};

/* False if the selection's series has no snapshot. */
bool leak_totals_of(const struct selection *selection, struct leak_totals *totals);

/* By stack: the blocks that a metric of the scan counts the bytes of. Free the result. */
int64_t *leak_blocks_by_stack(const struct selection *selection, enum metric metric);
