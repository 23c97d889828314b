#include "heap/peak.h"

#include "thread/thread_registry.h"

#include "base/hit_path.h"

/* Reconciling reads every thread's part. With more threads than this, each budget gets slack. */
#define EXACT_PEAK_THREADS 8
#define SLACK_BYTES ((int64_t)32 << 10)

static void raise_peak(const struct thread_state *thread, struct heap *heap, int64_t live)
{
	heap->peak = live;
	heap->highest_lately = live;
	heap->epoch++;
	heap->record->peak_ns = thread->periodic_ns;
	STORE_RELEASE(heap->record->epoch, heap->epoch);
	STORE_RELEASE(heap->record->peak, heap->carried.live + (uint64_t)live);
}

static void distribute_budgets(struct heap *heap, struct heap_total total)
{
	const int64_t slack = total.threads > EXACT_PEAK_THREADS ? SLACK_BYTES : 0;
	const int64_t room = (heap->peak - total.live) / MAX_OF(total.threads, 1) + slack;

	if ((uint64_t)(slack * total.threads) > heap->record->peak_slack)
		heap->record->peak_slack = (uint64_t)(slack * total.threads);
	for (size_t i = 0; i < thread_registry_count(); i++) {
		struct heap_local *local = heap_local_at(heap, i);

		if (local != NULL)
			STORE_RELEASE(local->limit, LOAD_ACQUIRE(local->reconciled_net) + room);
	}
}

/* Reads each `net` once, so that the budgets add up to the peak while the threads go on. */
static struct heap_total sum_and_remember(const struct heap *heap)
{
	struct heap_total total = {0};

	for (size_t i = 0; i < thread_registry_count(); i++) {
		struct heap_local *local = heap_local_at(heap, i);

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
	struct heap_local *own = thread_heap(thread, heap->index);

	if (thread_registry_count() == 1) {
		heap->is_over_budget = false;
		if (own->net > heap->peak)
			raise_peak(thread, heap, own->net);
		own->limit = heap->peak;
		return;
	}
	if (!heap_try_lock(&heap->peak_lock, thread)) {
		/* The lock's holder may have read our `net` too early: tell it what we saw. */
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
