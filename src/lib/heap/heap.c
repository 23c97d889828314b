#include "heap/heap.h"

#include "os/syscall.h"
#include "shadow/pool_index.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* Settling reads every thread's share. Among many threads, each gets this much leeway. */
#define EXACT_PEAK_THREADS 8
#define LEEWAY_BYTES ((int64_t)32 << 10)

/* These outlive runs and forks, which only empty them. */
static struct blocks *tables[HEAP_LIMIT];

struct booking {
	struct recorder *recorder;
	struct heap *heap;
};

void heap_forget_all(void)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		if (tables[i] != NULL)
			blocks_clear(tables[i]);
}

static struct blocks *table_of(size_t index)
{
	struct blocks *old = LOAD(tables[index]);

	if (old == NULL || LOAD(old->never_empties)) {
		struct blocks *blocks = blocks_new();

		if (!COMPARE_AND_SWAP(tables[index], old, blocks))
			sys_unmap(blocks, sizeof(*blocks));
	}
	return LOAD(tables[index]);
}

static struct heap *new_heap(size_t index)
{
	const struct heap_plan *plan = &run.heaps[index];
	const size_t filter_bytes = FILTER_COUNTERS * sizeof(uint32_t);
	struct heap *heap = sys_map_staggered(sizeof(*heap) + filter_bytes);

	if (heap == NULL)
		return NULL;
	heap->index = (uint8_t)index;
	heap->record = &heap->unrecorded;
	heap->sampling = run.allocation_sampling;
	heap->blocks = plan->tracks_blocks ? table_of(index) : NULL;
	heap->pools = plan->tracks_blocks && plan->has_resets ? pools_new() : NULL;
	heap->filter = sampling_is_on(heap->sampling) ? (uint32_t *)(heap + 1) : NULL;
	heap->is_plain = heap->blocks != NULL && heap->pools == NULL && heap->filter == NULL &&
			 !run.options->no_stacks;
	if (plan->tracks_blocks && (heap->blocks == NULL || (plan->has_resets && !heap->pools))) {
		sys_unmap(heap, sizeof(*heap) + filter_bytes);
		return NULL;
	}
	return heap;
}

static void publish_heap(const struct recorder *recorder, struct heap *heap)
{
	heap->unrecorded.process = record_process();

	const profile_ref ref = record_add_padded(
		PROFILE_RECORD_HEAP, &heap->unrecorded, offsetof(struct profile_heap, moments),
		sizeof(heap->unrecorded), (const char *[]){run.heaps[heap->index].name, NULL});

	if (ref != 0)
		PUBLISH(heap->record, recorder_item(recorder, ref));
}

RARE struct heap *heap_join(struct recorder *recorder, size_t index)
{
	struct heap **shared = &recorder->process->heaps[index];

	if (LOAD(*shared) == NULL) {
		struct heap *heap = new_heap(index);

		/* The loser of a race keeps its few pages. */
		if (heap != NULL && COMPARE_AND_SWAP(*shared, NULL, heap))
			publish_heap(recorder, heap);
	}
	recorder->heaps[index].heap = LOAD(*shared);
	return recorder->heaps[index].heap;
}

/* NULL unless that recorder has a part in the heap. */
static struct heap_share *share_at(size_t index, const struct heap *heap)
{
	struct recorder *recorder = recorder_at(index);

	return recorder != NULL && LOAD(recorder->heaps[heap->index].heap) == heap
		       ? &recorder->heaps[heap->index]
		       : NULL;
}

struct heap_total heap_total(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < recorder_count(); i++) {
		const struct heap_share *share = share_at(i, heap);

		if (share == NULL)
			continue;
		total.live += LOAD(share->net);
		total.count += LOAD(share->count);
		total.bytes += LOAD(share->bytes);
		total.shares++;
	}
	return total;
}

static void raise_peak(const struct recorder *recorder, struct heap *heap, int64_t live)
{
	heap->peak = live;
	heap->highest_lately = live;
	heap->epoch++;
	heap->record->peak_ns = recorder->chores_ns;
	PUBLISH(heap->record->epoch, heap->epoch);
	PUBLISH(heap->record->peak, (uint64_t)live);
}

static void deal_limits(struct heap *heap, struct heap_total total)
{
	const int64_t leeway = total.shares > EXACT_PEAK_THREADS ? LEEWAY_BYTES : 0;
	const int64_t room = (heap->peak - total.live) / MAX_OF(total.shares, 1) + leeway;

	if ((uint64_t)(leeway * total.shares) > heap->record->peak_slack)
		heap->record->peak_slack = (uint64_t)(leeway * total.shares);
	for (size_t i = 0; i < recorder_count(); i++) {
		struct heap_share *share = share_at(i, heap);

		if (share != NULL)
			PUBLISH(share->limit, LOAD(share->settled_net) + room);
	}
}

/* Each share is read once, so that the limits add up to the peak however the threads move on. */
static struct heap_total settle_shares(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < recorder_count(); i++) {
		struct heap_share *share = share_at(i, heap);

		if (share == NULL)
			continue;
		share->settled_net = LOAD(share->net);
		total.live += share->settled_net;
		total.shares++;
	}
	return total;
}

NOINLINE void heap_settle(struct recorder *recorder, struct heap *heap)
{
	struct heap_share *own = &recorder->heaps[heap->index];

	if (recorder_count() == 1) {
		heap->is_unsettled = false;
		if (own->net > heap->peak)
			raise_peak(recorder, heap, own->net);
		own->limit = heap->peak;
		return;
	}
	if (!heap_try_lock(&heap->dealer, recorder)) {
		/* The dealer may have read this share too early: leave it the figure. */
		const int64_t live = heap_total(heap).live;

		for (int64_t seen = LOAD(heap->unbooked_peak); seen < live;
		     seen = LOAD(heap->unbooked_peak))
			(void)COMPARE_AND_SWAP(heap->unbooked_peak, seen, live);
		PUBLISH(heap->is_unsettled, true);
		return;
	}
	(void)EXCHANGE(heap->is_unsettled, false);

	const struct heap_total total = settle_shares(heap);
	const int64_t unbooked = LOAD(heap->unbooked_peak);

	if (total.live > heap->peak)
		raise_peak(recorder, heap, total.live);
	if (unbooked - heap->peak > (int64_t)heap->record->peak_slack)
		heap->record->peak_slack = (uint64_t)(unbooked - heap->peak);
	deal_limits(heap, total);
	PUBLISH(heap->dealer, NULL);
}

struct profile_allocations *heap_counters_for(struct recorder *recorder, const struct heap *heap,
					      struct block block)
{
	if (block.owner >= POOL_OWNERS &&
	    pools_recorder(heap->pools, block.owner) == recorder->index)
		return recorder_item(recorder, block.counters);

	const profile_ref ref = tree_frees_for(&recorder->tree, block.counters);

	if (ref != 0)
		return recorder_item(recorder, ref);
	record_loss(PROFILE_LOST_FREE, 1);
	return NULL;
}

static void book_dead_block(void *context, uintptr_t address, struct block block)
{
	const struct booking *booking = context;

	if (booking->heap->filter != NULL)
		FETCH_ADD(*heap_filter_counter(booking->heap, address), UINT32_MAX);
	heap_book_free(booking->recorder, booking->heap, address, block);
}

void heap_put(struct recorder *recorder, struct heap *heap, uintptr_t address, struct block block)
{
	if (address == 0 || !blocks_put(heap->blocks, address, block, book_dead_block,
					&(struct booking){recorder, heap}))
		record_loss(PROFILE_LOST_BLOCK, 1);
	else if (heap->filter != NULL)
		FETCH_ADD(*heap_filter_counter(heap, address), 1);
}

void heap_put_pooled(struct recorder *recorder, struct heap *heap, uintptr_t address,
		     struct block block, uintptr_t pool)
{
	uint32_t *owner = &recorder->heaps[heap->index].last_pool_owner;

	if (pools_add(heap->pools, pool, recorder->index, blocks_group(address, block.size), owner))
		block.owner = *owner;
	else
		record_loss(PROFILE_LOST_BLOCK, 1);
	heap_put(recorder, heap, address, block);
}

void heap_reset(struct recorder *recorder, struct heap *heap, const uintptr_t *pool)
{
	if (heap->pools != NULL)
		pools_reset(heap->pools, pool, heap->blocks, book_dead_block,
			    &(struct booking){recorder, heap});
}
