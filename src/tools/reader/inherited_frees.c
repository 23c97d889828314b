#include "reader/inherited_frees.h"

#include "util/xalloc.h"

#include <stdlib.h>

void inheritance_add(struct inherited_table *all, uint32_t process,
		     const struct profile_inherited_frees *record)
{
	const uint32_t fresh = (uint32_t)all->count;

	if (process == NO_INDEX)
		return;
	const uint32_t index = map_intern(&all->by_process, record->counters, process, fresh);
	const uint32_t first = map_intern(&all->by_counters, record->counters, 0, index);

	if (index >= fresh) {
		APPEND(all->frees, all->count) = (struct inherited_frees){
			.process = process,
			.next = first != index ? all->frees[first].next : NO_INDEX,
			.freed_before_fork = (int64_t)record->freed_before_fork,
		};
		if (first != index)
			all->frees[first].next = index;
	}
	all->frees[index].count = value_add(all->frees[index].count, (int64_t)record->count);
	all->frees[index].bytes = value_add(all->frees[index].bytes, (int64_t)record->bytes);
}

void inheritance_deinit(struct inherited_table *inheritance)
{
	free(inheritance->frees);
	map_deinit(&inheritance->by_process);
	map_deinit(&inheritance->by_counters);
}

/* A parent that waits for its child and then exits in good order could have freed them itself. */
static bool has_left_blocks_to(const struct profile *profile, const struct process_heap *heap,
			       const struct process *child)
{
	const struct process *parent = &profile->processes[heap->process];

	if (parent->state == PROFILE_PROCESS_EXECED ||
	    (heap->record.flags & PROFILE_HEAP_ABANDONED))
		return true;
	return (heap->record.flags & PROFILE_HEAP_EXITED) &&
	       (child->state == PROFILE_PROCESS_RUNNING || child->end_ns > parent->end_ns);
}

/*
 * Only sums are recorded, and each process frees its own copy of a block. So descendants are not
 * added up, and whatever the parent freed after the fork may be the same blocks again.
 */
void inheritance_apply(const struct inherited_table *all, const struct profile *profile,
		       const struct process_heap *heap, profile_ref counters, int64_t freed_bytes,
		       bool is_sampled, int64_t values[METRIC_LIMIT])
{
	const uint32_t first = map_get(&all->by_counters, counters, 0);
	int64_t bytes = 0;
	int64_t count = 0;

	for (uint32_t i = first != MAP_ABSENT ? first : NO_INDEX; heap != NULL && i != NO_INDEX;
	     i = all->frees[i].next) {
		const struct inherited_frees *frees = &all->frees[i];
		const int64_t since_fork =
			is_sampled ? 0 : value_subtract(heap->freed, frees->freed_before_fork);
		const int64_t sure =
			value_subtract(frees->bytes, MAX_OF(MIN_OF(since_fork, freed_bytes), 0));

		if (sure < bytes ||
		    !has_left_blocks_to(profile, heap, &profile->processes[frees->process]))
			continue;
		bytes = sure;
		count = sure == frees->bytes
				? frees->count
				: (int64_t)((long double)frees->count * (long double)sure /
					    (long double)frees->bytes);
	}
	if (bytes > 0 && bytes >= values[METRIC_LIVE])
		count = values[METRIC_LIVE_COUNT];
	values[METRIC_LIVE] -= MAX_OF(MIN_OF(bytes, values[METRIC_LIVE]), 0);
	values[METRIC_LIVE_COUNT] -= MAX_OF(MIN_OF(count, values[METRIC_LIVE_COUNT]), 0);
}
