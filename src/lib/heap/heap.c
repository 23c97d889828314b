#include "heap/heap.h"

#include "heap/directory.h"
#include "os/vm.h"
#include "shadow/pool_index.h"
#include "thread/thread_registry.h"
#include "writer/item_index.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

struct heap_tables *heap_tables[HEAP_LIMIT];

static void delete_tables(struct heap_tables *unused)
{
	if (unused->shadow != NULL)
		shadow_delete(unused->shadow);
	if (unused->pools != NULL)
		pool_index_delete(unused->pools);
	vm_unmap(unused, sizeof(*unused));
}

void heap_forget_all(bool is_unused)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		if (heap_tables[i] != NULL && is_unused)
			delete_tables(heap_tables[i]);
		heap_tables[i] = NULL;
	}
	session.has_standard_blocks = false;
}

/* NULL without memory. */
static struct heap_tables *tables_of(size_t index)
{
	const struct heap_plan *plan = &session.heaps[index];
	struct heap_tables *fresh =
		LOAD_ACQUIRE(heap_tables[index]) == NULL ? vm_map_staggered(sizeof(*fresh)) : NULL;

	if (plan->is_standard)
		STORE_RELEASE(session.has_standard_blocks, true);
	if (fresh != NULL) {
		fresh->shadow = shadow_new(plan->is_standard, &plan->is_widely_spaced);
		fresh->pools = plan->has_resets ? pool_index_new() : NULL;
		if (fresh->shadow == NULL || (plan->has_resets && fresh->pools == NULL) ||
		    !COMPARE_AND_SWAP(heap_tables[index], NULL, fresh))
			delete_tables(fresh);
	}
	return LOAD_ACQUIRE(heap_tables[index]);
}

static struct profile_index_key key_of(const struct heap *heap)
{
	struct digest name = {0};

	digest_add_texts(&name, (const char *[]){session.heaps[heap->index].name, NULL});
	return index_key_of_record(PROFILE_RECORD_HEAP, record_process(), name.first);
}

/* Merged processes are one heap, in which the blocks that each left stay live. */
static void resume_record(struct heap *heap)
{
	const profile_ref ref = record_is_merged() ? index_find(key_of(heap)) : 0;

	if (ref == 0)
		return;
	struct profile_heap *record = store_item(record_store, ref);
	const size_t count = (size_t)MIN_OF(record->moment_count, PROFILE_MOMENTS);

	if (count >= 2) {
		heap->opened_ns = record->moments[count - 2].ns;
		heap->moment_ns = (heap->opened_ns - record->moments[0].ns) / PROFILE_MOMENTS;
	}
	if (count >= 1)
		heap->carried = record->moments[count - 1];
	heap->epoch = record->epoch;
	heap->peak = MAX_OF((int64_t)(record->peak - heap->carried.live), 0);
	record->flags &= ~(uint32_t)PROFILE_HEAP_EXITED;
	heap->record = record;
}

static struct heap *new_heap(size_t index)
{
	const bool tracks_blocks = session.heaps[index].tracks_blocks;
	struct heap_tables *live = tracks_blocks ? tables_of(index) : NULL;
	struct heap *heap = live != NULL || !tracks_blocks ? session_alloc(sizeof(*heap)) : NULL;

	if (heap == NULL)
		return NULL;
	heap->index = (uint8_t)index;
	heap->record = &heap->unrecorded;
	resume_record(heap);
	heap->sampling = session.allocation_sampling;
	if (live != NULL) {
		heap->shadow = live->shadow;
		directory_publish(index, live->shadow);
		heap->pools = live->pools;
		heap->filter = sampling_is_on(heap->sampling) ? live->filter : NULL;
	}
	return heap;
}

static void raise_to(profile_u64 *place, uint64_t value)
{
	for (uint64_t old = LOAD_ACQUIRE(*place); old < value; old = LOAD_ACQUIRE(*place))
		(void)COMPARE_AND_SWAP(*place, old, value);
}

static void publish_heap(const struct thread_state *thread, struct heap *heap)
{
	heap->unrecorded.process = record_process();

	const profile_ref ref = record_add_padded(
		PROFILE_RECORD_HEAP, &heap->unrecorded, offsetof(struct profile_heap, moments),
		sizeof(heap->unrecorded), (const char *[]){session.heaps[heap->index].name, NULL});

	if (ref == 0)
		return;
	if (record_is_merged())
		(void)index_add(key_of(heap), ref);
	struct profile_heap *record = thread_item(thread, ref);

	/* Other threads use the heap already, and may have raised the peak since the copy. */
	(void)EXCHANGE(heap->record, record);
	raise_to(&record->epoch, LOAD_ACQUIRE(heap->unrecorded.epoch));
	raise_to(&record->peak_ns, LOAD_ACQUIRE(heap->unrecorded.peak_ns));
	raise_to(&record->peak_slack, LOAD_ACQUIRE(heap->unrecorded.peak_slack));
	raise_to(&record->peak, LOAD_ACQUIRE(heap->unrecorded.peak));
}

COLD struct heap *heap_join(struct thread_state *thread, size_t index)
{
	struct heap **shared = &thread->process->heaps[index];

	if (LOAD_ACQUIRE(*shared) == NULL) {
		struct heap *heap = new_heap(index);

		/* The loser of a race keeps its few pages. */
		if (heap != NULL && COMPARE_AND_SWAP(*shared, NULL, heap) &&
		    heap->record == &heap->unrecorded)
			publish_heap(thread, heap);
	}
	struct heap *heap = LOAD_ACQUIRE(*shared);

	thread_heap(thread, index)->heap = heap;
	thread_heap(thread, index)->fast_filter = heap != NULL ? heap->filter : NULL;
	if (heap != NULL && heap->pools == NULL && heap->filter == NULL &&
	    session.heaps[index].is_standard)
		thread_heap(thread, index)->fast_shadow = heap->shadow;
	return heap;
}

struct heap_local *heap_local_at(const struct heap *heap, size_t index)
{
	struct thread_state *thread = thread_registry_at(index);

	return thread != NULL && LOAD_ACQUIRE(thread_heap(thread, heap->index)->heap) == heap
		       ? thread_heap(thread, heap->index)
		       : NULL;
}

struct heap_total heap_total(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < thread_registry_count(); i++) {
		const struct heap_local *local = heap_local_at(heap, i);

		if (local == NULL)
			continue;
		total.live += LOAD_ACQUIRE(local->net);
		total.count += LOAD_ACQUIRE(local->count);
		total.bytes += LOAD_ACQUIRE(local->bytes);
		total.threads++;
	}
	return total;
}
