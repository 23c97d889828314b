#include "heap/blocks.h"

#include "heap/inherited.h"
#include "heap/spec_faults.h"
#include "shadow/pool_index.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

struct block_ender {
	struct thread_state *thread;
	struct heap *heap;
};

/* Only a block's own thread writes its counters. Others count the free in counters of their own. */
static struct profile_allocations *counters_for_free(struct thread_state *thread, uint32_t owner,
						     profile_ref counters)
{
	const profile_ref ref =
		owner == thread->owner ? counters : cct_frees_for(&thread->cct, counters);

	if (LIKELY(ref != 0))
		return thread_item(thread, ref);
	record_loss(PROFILE_LOST_FREE, 1);
	return NULL;
}

void block_end(struct thread_state *thread, struct heap *heap, uintptr_t address,
	       struct block block)
{
	struct heap_local *local = thread_heap(thread, heap->index);
	const uint32_t owner = block.owner >= POOL_OWNERS
				       ? pool_index_thread(heap->pools, block.owner)
				       : block.owner;

	/* A block from before a fork is in the figures of the process that allocated it. */
	if (UNLIKELY(owner < thread->process->first_owner)) {
		inherited_count_free(thread, heap, owner, block);
		return;
	}
	struct profile_allocations *counters = counters_for_free(thread, owner, block.counters);

	if (UNLIKELY(counters == NULL))
		return;
	if (peak_needs_reconciling(heap, local))
		peak_reconcile(thread, heap);
	block_subtract(thread, local, counters,
		       local->last_block == address && owner == thread->owner,
		       sampling_weight(heap->sampling, block.size));
}

static void end_visited(void *context, uintptr_t address, struct block block)
{
	const struct block_ender *ender = context;

	if (ender->heap->filter != NULL)
		heap_filter_add(ender->heap, address, -1);
	if (watches_blocks)
		watched_block_end(ender->thread, ender->heap->index, address, block);
	block_end(ender->thread, ender->heap, address, block);
}

/* Returns the block that was still at that address. */
ALWAYS_INLINE struct block replace(struct thread_state *thread, struct heap *heap,
				   uintptr_t address, struct block block)
{
	struct block displaced = {0};
	const bool is_tracked =
		address != 0 && shadow_put(heap->shadow, address, block, &displaced);

	if (UNLIKELY(displaced.counters != 0))
		end_visited(&(struct block_ender){thread, heap}, address, displaced);
	if (UNLIKELY(!is_tracked))
		record_loss(PROFILE_LOST_BLOCK, 1);
	else if (heap->filter != NULL)
		heap_filter_add(heap, address, 1);
	return displaced;
}

void block_track(struct thread_state *thread, struct heap *heap, uintptr_t address,
		 struct block block)
{
	const struct block displaced = replace(thread, heap, address, block);

	if (UNLIKELY(displaced.counters != 0))
		spec_faults_count_live_address(thread, heap, block, displaced);
}

void block_track_in_pool(struct thread_state *thread, struct heap *heap, uintptr_t address,
			 struct block block, uintptr_t pool)
{
	uint32_t *owner = &thread_heap(thread, heap->index)->last_pool_owner;

	if (pool_index_add(heap->pools, pool, thread->owner, shadow_group(address), owner))
		block.owner = *owner;
	else
		record_loss(PROFILE_LOST_BLOCK, 1);
	block_track(thread, heap, address, block);
}

void block_end_pool(struct thread_state *thread, struct heap *heap, const uintptr_t *pool)
{
	if (heap->pools != NULL)
		pool_index_reset(heap->pools, pool, heap->shadow, end_visited,
				 &(struct block_ender){thread, heap});
}

void block_restore(struct thread_state *thread, struct heap *heap, struct resized_block resized)
{
	if (resized.block.counters == 0)
		return;
	/* If there is a successor, putting it back ends the restored block. */
	const struct block successor = heap_take(heap, resized.address);

	block_track(thread, heap, resized.address, resized.block);
	if (successor.counters != 0)
		(void)replace(thread, heap, resized.address, successor);
}
