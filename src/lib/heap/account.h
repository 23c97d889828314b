/* The hits of an allocator, whichever way its arguments and its result were seen. Hit path. */
#pragma once

#include "heap/heap.h"
#include "hit/calls.h"

/* Decides whether the allocation is one that gets counters under a stack. */
ALWAYS_INLINE bool allocator_samples(struct thread_state *thread, const struct action *action,
				     uint64_t size)
{
	return LIKELY(!sampling_is_on(action->sampling)) ||
	       sampling_takes(action->sampling, &thread->random, size);
}

/* Books an allocation. `stack` is NULL if it was not sampled. */
ALWAYS_INLINE void allocator_book(struct thread_state *thread, const struct action *action,
				  struct heap *heap, struct stack *stack, struct new_block block)
{
	bool is_booked = stack != NULL && heap_book(thread, heap, action->record, stack, block);

	if (sampling_is_on(action->sampling)) {
		struct profile_allocations *exact =
			(struct profile_allocations *)thread_stackless(thread, action);

		is_booked = exact != NULL;
		if (LIKELY(is_booked)) {
			counter_add(&exact->calls.count, 1);
			counter_add(&exact->bytes, block.size);
		}
	}
	if (UNLIKELY(!is_booked))
		count_dropped(action->record, DROP_NO_ROOM, block.size);
	heap_count(thread, &thread->heaps[action->heap], block);
}

/* Books what a realloc that returned `result` did to the block that it was given. */
ALWAYS_INLINE void allocator_end_old(struct thread_state *thread, struct heap *heap,
				     uintptr_t address, struct block block, uint64_t size,
				     uintptr_t result)
{
	if (block.counters == 0)
		return;
	if (LIKELY(result != 0 || size == 0))
		heap_book_free(thread, heap, address, block);
	else
		heap_put(thread, heap, address, block);
}

/* The heap to look a freed block up in, or NULL if this process has recorded none there. */
ALWAYS_INLINE struct heap *allocator_heap_if_used(struct thread_state *thread, size_t index)
{
	struct heap *heap = thread->heaps[index].heap;

	if (LIKELY(heap != NULL))
		return heap;
	return LOAD_ACQUIRE(thread->process->heaps[index]) != NULL ? heap_join(thread, index)
								   : NULL;
}

ALWAYS_INLINE void allocator_free(struct thread_state *thread, const struct action *action,
				  uintptr_t address, bool is_recording)
{
	struct heap *heap = allocator_heap_if_used(thread, action->heap);

	if (LIKELY(is_recording))
		calls_count_stackless(thread, action);
	if (LIKELY(heap != NULL))
		heap_free(thread, heap, address);
}

/* For allocators that a SPEC describes. */
void allocator_enter(struct hit *hit, const struct action *action);
void allocator_leave(struct thread_state *thread, const struct pending_return *call,
		     uintptr_t returned);

/* For a call that never returned: it allocated nothing. */
void allocator_abandon(struct thread_state *thread, const struct pending_return *call);

/* For a return whose open call is lost: if it was an allocator's, it counts as dropped. */
void allocator_count_lost(uintptr_t thunk, uintptr_t returned);

/* For a hit with no recorder. */
void allocator_tally(const struct registers *at_entry, const struct action *action,
		     enum drop_reason why);
