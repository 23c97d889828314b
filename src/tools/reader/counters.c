/* Turns a profile's counters into entries: live bytes, peaks and estimates in plain units. */
#include "reader/labels.h"
#include "reader/memory_records.h"
#include "util/xalloc.h"

#include <string.h>

#define EPOCH_MASK ((UINT64_C(1) << 48) - 1)

union any_counters {
	struct profile_calls calls;
	struct profile_times times;
	struct profile_allocations allocations;
};

static uint32_t thread_of(const struct profile *profile, const struct chunk *chunk)
{
	return record_index(profile->index, PROFILE_RECORD_THREAD, chunk->thread);
}

static struct process_heap *heap_of(const struct profile *profile, uint32_t thread, uint32_t probe)
{
	if (thread == NO_INDEX || probe == NO_INDEX)
		return NULL;
	const uint32_t heap =
		map_get(&profile->index->heaps_by_name, profile->threads[thread].process,
			(uintptr_t)profile->probes[probe].heap);

	return heap != MAP_ABSENT ? &profile->heaps[heap] : NULL;
}

static int64_t live_bytes(const struct profile_allocations *counters)
{
	return (int64_t)(counters->bytes - counters->freed_bytes);
}

static int64_t live_at_peak(const struct profile_allocations *counters,
			    const struct process_heap *heap)
{
	if (heap != NULL && !heap->peak_is_now &&
	    counters->epoch == (heap->record.epoch & EPOCH_MASK))
		return counters->live_at_epoch;
	return live_bytes(counters);
}

/* The heap that holds the blocks of these counters, or NULL. */
static struct process_heap *owning_heap(const struct profile *profile, const struct chunk *chunk,
					const struct profile_allocations *counters)
{
	const struct profile_index *index = profile->index;
	struct profile_calls owner = counters->calls;

	if (counters->flags & PROFILE_FREES_FOR_OTHER) {
		uint32_t item = 0;

		chunk = chunk_of(index, &index->counters, owner.node, &item);
		if (chunk == NULL)
			return NULL;
		chunk_read(index, chunk, item, &owner, sizeof(owner));
	} else if (owner.node == PROFILE_ROOT_EXACT) {
		return NULL;
	}
	return heap_of(profile, thread_of(profile, chunk),
		       record_index(index, PROFILE_RECORD_PROBE, owner.probe));
}

typedef void allocations_visitor(struct profile *profile, const struct chunk *chunk,
				 const struct profile_allocations *counters);

static void visit_allocations(struct profile *profile, allocations_visitor *visit)
{
	const struct chunk_list *list = &profile->index->counters;

	for (const struct chunk *chunk = list->chunks;
	     chunk != NULL && chunk < list->chunks + list->count; chunk++) {
		for (size_t i = 0;
		     chunk->type == PROFILE_CHUNK_ALLOCATIONS && i < chunk->item_count; i++) {
			struct profile_allocations counters;

			chunk_read(profile->index, chunk, i, &counters, sizeof(counters));
			visit(profile, chunk, &counters);
		}
	}
}

static void add_live_bytes(struct profile *profile, const struct chunk *chunk,
			   const struct profile_allocations *counters)
{
	struct process_heap *heap =
		live_bytes(counters) != 0 || profile->index->inheritance.count > 0
			? owning_heap(profile, chunk, counters)
			: NULL;

	if (heap == NULL)
		return;
	heap->live = value_add(heap->live, live_bytes(counters));
	heap->freed = value_add(heap->freed, (int64_t)counters->freed_bytes);
}

static void add_foreign_frees(struct profile *profile, const struct chunk *chunk,
			      const struct profile_allocations *counters)
{
	struct profile_index *index = profile->index;
	const uint32_t fresh = (uint32_t)index->foreign_count;

	if (!(counters->flags & PROFILE_FREES_FOR_OTHER))
		return;
	const uint32_t known = map_intern(&index->foreign_by_ref, counters->calls.node, 0, fresh);

	if (known >= fresh)
		APPEND(index->foreign, index->foreign_count) = (struct foreign_frees){0};
	struct foreign_frees *frees = &index->foreign[known];

	frees->count = value_add(frees->count, (int64_t)counters->freed_count);
	frees->bytes = value_add(frees->bytes, (int64_t)counters->freed_bytes);
	frees->live_at_peak = value_add(
		frees->live_at_peak, live_at_peak(counters, owning_heap(profile, chunk, counters)));
}

void entries_prepare(struct profile *profile)
{
	visit_allocations(profile, add_live_bytes);
	for (size_t i = 0; i < profile->heap_count; i++) {
		struct process_heap *heap = &profile->heaps[i];

		heap->peak_is_now = heap->live > (int64_t)heap->record.peak;
	}
	visit_allocations(profile, add_foreign_frees);
}

static void fill_allocations(const struct profile *profile, profile_ref ref,
			     const struct profile_allocations *counters, struct entry *entry)
{
	const uint32_t known = map_get(&profile->index->foreign_by_ref, ref, 0);
	const struct foreign_frees foreign =
		known != MAP_ABSENT ? profile->index->foreign[known] : (struct foreign_frees){0};
	int64_t *values = entry->values;

	values[METRIC_COUNT] = entry->hits;
	values[METRIC_BYTES] = (int64_t)counters->bytes;
	if (entry->is_exact_total)
		return;
	entry->size_class = MIN_OF((uint32_t)counters->size_class, SIZE_CLASSES - 1);
	values[METRIC_LIVE_COUNT] = value_subtract(
		(int64_t)(counters->calls.count - counters->freed_count), foreign.count);
	values[METRIC_LIVE] = value_subtract(live_bytes(counters), foreign.bytes);
	values[METRIC_PEAK] =
		value_add(live_at_peak(counters, heap_of(profile, entry->thread, entry->probe)),
			  foreign.live_at_peak);
	values[METRIC_TEMPORARY] = (int64_t)counters->temporary;
	if (profile->index->inheritance.count > 0)
		inheritance_apply(&profile->index->inheritance, profile,
				  heap_of(profile, entry->thread, entry->probe), ref,
				  value_add((int64_t)counters->freed_bytes, foreign.bytes),
				  profile->probes[entry->probe].flags & PROFILE_PROBE_SAMPLED,
				  values);
	entry->counters = ref;
	moment_fill_entry(profile, entry);
}

static void fill_times(const struct profile_times *times, struct entry *entry)
{
	/* The metric is summed from the stacks alone, sampled or not. */
	entry->values[METRIC_TIME] = entry->is_exact_total ? 0 : (int64_t)times->self_ns;
	entry->times = (struct call_times){
		.timed = (int64_t)times->timed,
		.total_ns = (int64_t)times->total_ns,
		.self_ns = (int64_t)times->self_ns,
		.min_ns = (int64_t)times->min_ns,
		.max_ns = (int64_t)times->max_ns,
		.outermost_ns = (int64_t)times->outermost_ns,
	};
}

/* The values that follow from the hits alone. */
static void fill_hits(const struct probe *probe, struct entry *entry)
{
	if (probe_is_sampler(probe)) {
		entry->values[METRIC_SAMPLES] = entry->hits;
		entry->values[METRIC_TIME] = (int64_t)((uint64_t)entry->hits * probe->address);
	}
	if (probe_is_sampler(probe) || probe->role <= PROFILE_ROLE_CALLS)
		entry->values[METRIC_COUNT] = entry->hits;
}

/* Zero stays zero, so that no stack gains a hit that it did not have. */
static int64_t round_weight(int64_t weight, int64_t *remainder)
{
	if (weight <= 0)
		return weight / (int64_t)PROFILE_WEIGHT_ONE;
	const uint64_t sum = (uint64_t)weight + (uint64_t)*remainder + PROFILE_WEIGHT_ONE / 2;

	*remainder = (int64_t)(sum % PROFILE_WEIGHT_ONE) - PROFILE_WEIGHT_ONE / 2;
	return (int64_t)(sum / PROFILE_WEIGHT_ONE);
}

static void round_estimates(struct entry_cursor *cursor, struct entry *entry)
{
	static const enum metric counts[] = {METRIC_LIVE_COUNT, METRIC_TEMPORARY};

	entry->hits = round_weight(entry->hits, &cursor->remainders[METRIC_COUNT]);
	if (entry->values[METRIC_COUNT] != 0)
		entry->values[METRIC_COUNT] = entry->hits;
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		entry->values[counts[i]] =
			round_weight(entry->values[counts[i]], &cursor->remainders[counts[i]]);
	entry->times.timed = round_weight(entry->times.timed, &cursor->timed_remainder);
}

static bool read_entry(const struct profile *profile, const struct chunk *chunk,
		       struct entry_cursor *cursor, struct entry *entry)
{
	const struct profile_index *index = profile->index;
	const size_t item = cursor->item++;
	union any_counters counters;

	if (item == 0)
		cursor->thread = thread_of(profile, chunk);
	if (chunk->type == PROFILE_CHUNK_CALLS)
		chunk_read(index, chunk, item, &counters, sizeof(counters.calls));
	else
		chunk_read(index, chunk, item, &counters, sizeof(counters));
	if (chunk->type == PROFILE_CHUNK_ALLOCATIONS &&
	    (counters.allocations.flags & PROFILE_FREES_FOR_OTHER))
		return false;
	/* Field by field: for the whole struct, gcc picks a `rep stos` that doubles the time. */
	entry->node = node_index(index, counters.calls.node);
	entry->probe = record_index(index, PROFILE_RECORD_PROBE, counters.calls.probe);
	entry->thread = cursor->thread;
	entry->key = NO_INDEX;
	entry->is_uncounted = false;
	entry->size_class = 0;
	entry->counters = 0;
	entry->unscanned = 0;
	entry->hits = (int64_t)counters.calls.count;
	entry->is_exact_total = counters.calls.node == PROFILE_ROOT_EXACT;
	entry->times = (struct call_times){0};
	memset(entry->values, 0, sizeof(entry->values));
	cursor->damaged += entry->node == NO_INDEX || entry->probe == NO_INDEX;
	if (entry->probe == NO_INDEX)
		return false;
	if (entry->node == NO_INDEX)
		entry->node = TOP_BROKEN;
	const struct probe *probe = &profile->probes[entry->probe];
	const enum profile_label label = index->labels != NULL ? labels_take(profile, entry) : 0;

	if (label != 0) {
		labels_fill(probe, label, entry);
		return true;
	}
	if (chunk->type == PROFILE_CHUNK_ALLOCATIONS && probe_allocates(probe))
		fill_allocations(profile, chunk_ref(chunk, item), &counters.allocations, entry);
	else if (chunk->type == PROFILE_CHUNK_TIMES && probe->role <= PROFILE_ROLE_CALLS)
		fill_times(&counters.times, entry);
	entry->is_estimate = (probe->flags & PROFILE_PROBE_SAMPLED) && !entry->is_exact_total;
	if (entry->is_estimate)
		round_estimates(cursor, entry);
	fill_hits(probe, entry);
	return true;
}

/* After the counters come two entries for each probe: its interrupted and its dropped hits. */
static bool read_stackless(const struct profile *profile, size_t number, struct entry *entry)
{
	const struct probe *probe = &profile->probes[number / 2];
	const struct profile_hit_total *stackless =
		number % 2 ? &probe->dropped : &probe->interrupted;

	if (stackless->count == 0)
		return false;
	*entry = (struct entry){
		.node = number % 2 ? TOP_DROPPED : TOP_INTERRUPTED,
		.probe = (uint32_t)(number / 2),
		.thread = NO_INDEX,
		.key = NO_INDEX,
		.hits = (int64_t)stackless->count,
	};
	if (probe_allocates(probe)) {
		const uint64_t mean = stackless->bytes / stackless->count;

		entry->values[METRIC_COUNT] = entry->hits;
		entry->values[METRIC_BYTES] = (int64_t)stackless->bytes;
		entry->size_class =
			mean <= 1 ? (uint32_t)mean : 65U - (uint32_t)__builtin_clzll(mean - 1);
	}
	fill_hits(probe, entry);
	return true;
}

bool profile_next_entry(const struct profile *profile, struct entry_cursor *cursor,
			struct entry *entry)
{
	const struct chunk_list *list = &profile->index->counters;

	for (; cursor->chunk < list->count; cursor->chunk++, cursor->item = 0)
		while (cursor->item < list->chunks[cursor->chunk].item_count)
			if (read_entry(profile, &list->chunks[cursor->chunk], cursor, entry))
				return true;
	while (cursor->stackless < 2 * profile->probe_count)
		if (read_stackless(profile, cursor->stackless++, entry))
			return true;
	return moment_rest_entry(profile, cursor->rest++, entry);
}

void entry_add_to_totals(const struct entry *entry, int64_t totals[METRIC_LIMIT])
{
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		if (!entry->is_estimate || (metric != METRIC_COUNT && metric != METRIC_BYTES))
			totals[metric] = value_add(totals[metric], entry->values[metric]);
}

void call_times_add(struct call_times *sum, const struct call_times *times)
{
	if (times->timed != 0) {
		sum->min_ns = sum->timed != 0 ? MIN_OF(sum->min_ns, times->min_ns) : times->min_ns;
		sum->max_ns = MAX_OF(sum->max_ns, times->max_ns);
	}
	sum->timed = value_add(sum->timed, times->timed);
	sum->total_ns = value_add(sum->total_ns, times->total_ns);
	sum->self_ns = value_add(sum->self_ns, times->self_ns);
	sum->outermost_ns = value_add(sum->outermost_ns, times->outermost_ns);
}
