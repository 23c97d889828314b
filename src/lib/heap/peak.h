/*
 * A heap's peak, exact without a counter that all threads write.
 *
 * Live bytes are highest just before some free. The room below the peak is split into a budget for
 * each thread, and no new peak is possible while all stay within theirs. Once one has not, the next
 * free reconciles: it sums the threads, raises the peak if need be, and distributes budgets again.
 *
 * Each new peak starts an epoch. Counters save their live bytes when they first change in an epoch,
 * which gives every stack's share of the peak without a copy of them all. Hit path.
 */
#pragma once

#include "heap/heap.h"

/* Call it before changing the counters. */
ALWAYS_INLINE void peak_enter_epoch(const struct heap *heap, struct profile_allocations *counters)
{
	const uint64_t epoch = heap->epoch;

	if (LIKELY((counters->epoch_word ^ epoch) << 16 == 0))
		return;
	counters->live_at_epoch = (int64_t)(counters->bytes - counters->freed_bytes);
	SIGNAL_FENCE();
	counters->epoch = epoch & (((uint64_t)1 << 48) - 1);
}

/* Call it after an allocation has raised `local->net`. */
ALWAYS_INLINE void peak_check_budget(struct heap *heap, const struct heap_local *local)
{
	if (local->net > local->limit && !LOAD_ACQUIRE(heap->is_over_budget))
		STORE_RELEASE(heap->is_over_budget, true);
}

/* Whether a free must call peak_reconcile first. */
ALWAYS_INLINE bool peak_needs_reconciling(const struct heap *heap, const struct heap_local *local)
{
	return UNLIKELY(local->net > local->limit) || heap->is_over_budget;
}

void peak_reconcile(struct thread_state *thread, struct heap *heap);
