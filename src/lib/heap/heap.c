#include "heap/heap.h"

#include "os/vm.h"
#include "shadow/pool_index.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* Settling reads every thread's share. Among many threads, each gets this much leeway. */
#define EXACT_PEAK_THREADS 8
#define SLACK_BYTES ((int64_t)32 << 10)

/* These outlive runs and forks, which only empty them. */
static struct shadow *tables[HEAP_LIMIT];

struct booking {
	struct thread_state *thread;
	struct heap *heap;
};

void heap_forget_all(void)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		if (tables[i] != NULL)
			shadow_clear(tables[i]);
}

static struct shadow *table_of(size_t index)
{
	struct shadow *old = LOAD_ACQUIRE(tables[index]);

	if (old == NULL || LOAD_ACQUIRE(old->never_empties)) {
		struct shadow *shadow = shadow_new();

		if (!COMPARE_AND_SWAP(tables[index], old, shadow))
			vm_unmap(shadow, sizeof(*shadow));
	}
	return LOAD_ACQUIRE(tables[index]);
}

static struct heap *new_heap(size_t index)
{
	const struct heap_plan *plan = &session.heaps[index];
	const size_t filter_bytes = FILTER_COUNTERS * sizeof(uint32_t);
	struct heap *heap = vm_map_staggered(sizeof(*heap) + filter_bytes);

	if (heap == NULL)
		return NULL;
	heap->index = (uint8_t)index;
	heap->record = &heap->unrecorded;
	heap->sampling = session.allocation_sampling;
	heap->shadow = plan->tracks_blocks ? table_of(index) : NULL;
	heap->pools = plan->tracks_blocks && plan->has_resets ? pool_index_new() : NULL;
	heap->filter = sampling_is_on(heap->sampling) ? (uint32_t *)(heap + 1) : NULL;
	heap->fast_path_ok = heap->shadow != NULL && heap->pools == NULL && heap->filter == NULL &&
			     !session.options->no_stacks;
	if (plan->tracks_blocks && (heap->shadow == NULL || (plan->has_resets && !heap->pools))) {
		vm_unmap(heap, sizeof(*heap) + filter_bytes);
		return NULL;
	}
	return heap;
}

static void publish_heap(const struct thread_state *thread, struct heap *heap)
{
	heap->unrecorded.process = record_process();

	const profile_ref ref = record_add_padded(
		PROFILE_RECORD_HEAP, &heap->unrecorded, offsetof(struct profile_heap, moments),
		sizeof(heap->unrecorded), (const char *[]){session.heaps[heap->index].name, NULL});

	if (ref != 0)
		STORE_RELEASE(heap->record, thread_item(thread, ref));
}

COLD struct heap *heap_join(struct thread_state *thread, size_t index)
{
	struct heap **shared = &thread->process->heaps[index];

	if (LOAD_ACQUIRE(*shared) == NULL) {
		struct heap *heap = new_heap(index);

		/* The loser of a race keeps its few pages. */
		if (heap != NULL && COMPARE_AND_SWAP(*shared, NULL, heap))
			publish_heap(thread, heap);
	}
	thread->heaps[index].heap = LOAD_ACQUIRE(*shared);
	return thread->heaps[index].heap;
}

/* NULL unless that recorder has a part in the heap. */
static struct heap_local *local_at(size_t index, const struct heap *heap)
{
	struct thread_state *thread = thread_registry_at(index);

	return thread != NULL && LOAD_ACQUIRE(thread->heaps[heap->index].heap) == heap
		       ? &thread->heaps[heap->index]
		       : NULL;
}

struct heap_total heap_total(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < thread_registry_count(); i++) {
		const struct heap_local *local = local_at(i, heap);

		if (local == NULL)
			continue;
		total.live += LOAD_ACQUIRE(local->net);
		total.count += LOAD_ACQUIRE(local->count);
		total.bytes += LOAD_ACQUIRE(local->bytes);
		total.threads++;
	}
	return total;
}

static void raise_peak(const struct thread_state *thread, struct heap *heap, int64_t live)
{
	heap->peak = live;
	heap->highest_lately = live;
	heap->epoch++;
	heap->record->peak_ns = thread->periodic_ns;
	STORE_RELEASE(heap->record->epoch, heap->epoch);
	STORE_RELEASE(heap->record->peak, (uint64_t)live);
}

static void distribute_budgets(struct heap *heap, struct heap_total total)
{
	const int64_t slack = total.threads > EXACT_PEAK_THREADS ? SLACK_BYTES : 0;
	const int64_t room = (heap->peak - total.live) / MAX_OF(total.threads, 1) + slack;

	if ((uint64_t)(slack * total.threads) > heap->record->peak_slack)
		heap->record->peak_slack = (uint64_t)(slack * total.threads);
	for (size_t i = 0; i < thread_registry_count(); i++) {
		struct heap_local *local = local_at(i, heap);

		if (local != NULL)
			STORE_RELEASE(local->limit, LOAD_ACQUIRE(local->reconciled_net) + room);
	}
}

/* Each share is read once, so that the limits add up to the peak however the threads move on. */
static struct heap_total sum_and_remember(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < thread_registry_count(); i++) {
		struct heap_local *local = local_at(i, heap);

		if (local == NULL)
			continue;
		local->reconciled_net = LOAD_ACQUIRE(local->net);
		total.live += local->reconciled_net;
		total.threads++;
	}
	return total;
}

NOINLINE void peak_reconcile(struct thread_state *thread, struct heap *heap)
{
	struct heap_local *own = &thread->heaps[heap->index];

	if (thread_registry_count() == 1) {
		heap->is_over_budget = false;
		if (own->net > heap->peak)
			raise_peak(thread, heap, own->net);
		own->limit = heap->peak;
		return;
	}
	if (!heap_try_lock(&heap->peak_lock, thread)) {
		/* The dealer may have read this share too early: leave it the figure. */
		const int64_t live = heap_total(heap).live;

		for (int64_t seen = LOAD_ACQUIRE(heap->missed_peak); seen < live;
		     seen = LOAD_ACQUIRE(heap->missed_peak))
			(void)COMPARE_AND_SWAP(heap->missed_peak, seen, live);
		STORE_RELEASE(heap->is_over_budget, true);
		return;
	}
	(void)EXCHANGE(heap->is_over_budget, false);

	const struct heap_total total = sum_and_remember(heap);
	const int64_t missed = LOAD_ACQUIRE(heap->missed_peak);

	if (total.live > heap->peak)
		raise_peak(thread, heap, total.live);
	if (missed - heap->peak > (int64_t)heap->record->peak_slack)
		heap->record->peak_slack = (uint64_t)(missed - heap->peak);
	distribute_budgets(heap, total);
	STORE_RELEASE(heap->peak_lock, NULL);
}

struct profile_allocations *heap_counters_for(struct thread_state *thread, const struct heap *heap,
					      struct block block)
{
	if (block.owner >= POOL_OWNERS &&
	    pool_index_thread(heap->pools, block.owner) == thread->index)
		return thread_item(thread, block.counters);

	const profile_ref ref = cct_frees_for(&thread->cct, block.counters);

	if (ref != 0)
		return thread_item(thread, ref);
	record_loss(PROFILE_LOST_FREE, 1);
	return NULL;
}

static void book_dead_block(void *context, uintptr_t address, struct block block)
{
	const struct booking *booking = context;

	if (booking->heap->filter != NULL)
		FETCH_ADD(*heap_filter_counter(booking->heap, address), UINT32_MAX);
	heap_book_free(booking->thread, booking->heap, address, block);
}

void heap_put(struct thread_state *thread, struct heap *heap, uintptr_t address, struct block block)
{
	if (address == 0 || !shadow_put(heap->shadow, address, block, book_dead_block,
					&(struct booking){thread, heap}))
		record_loss(PROFILE_LOST_BLOCK, 1);
	else if (heap->filter != NULL)
		FETCH_ADD(*heap_filter_counter(heap, address), 1);
}

void heap_put_pooled(struct thread_state *thread, struct heap *heap, uintptr_t address,
		     struct block block, uintptr_t pool)
{
	uint32_t *owner = &thread->heaps[heap->index].last_pool_owner;

	if (pool_index_add(heap->pools, pool, thread->index, shadow_group(address, block.size),
			   owner))
		block.owner = *owner;
	else
		record_loss(PROFILE_LOST_BLOCK, 1);
	heap_put(thread, heap, address, block);
}

void heap_reset(struct thread_state *thread, struct heap *heap, const uintptr_t *pool)
{
	if (heap->pools != NULL)
		pool_index_reset(heap->pools, pool, heap->shadow, book_dead_block,
				 &(struct booking){thread, heap});
}
