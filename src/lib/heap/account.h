/* The hits of an allocator, whichever way its arguments and its result were seen. Hit path. */
#pragma once

#include "heap/heap.h"
#include "hit/calls.h"

/* Decides whether the allocation is one that gets counters under a stack. */
ALWAYS_INLINE bool allocator_samples(struct recorder *recorder, const struct action *action,
				     uint64_t size)
{
	return LIKELY(!sampling_is_on(action->sampling)) ||
	       sampling_takes(action->sampling, &recorder->random, size);
}

/* Books an allocation. `stack` is NULL if it was not sampled. */
ALWAYS_INLINE void allocator_book(struct recorder *recorder, const struct action *action,
				  struct heap *heap, struct stack *stack, struct new_block block)
{
	bool is_booked = stack != NULL && heap_book(recorder, heap, action->record, stack, block);

	if (sampling_is_on(action->sampling)) {
		struct profile_allocations *exact =
			(struct profile_allocations *)recorder_stackless(recorder, action);

		is_booked = exact != NULL;
		if (LIKELY(is_booked)) {
			counter_add(&exact->calls.count, 1);
			counter_add(&exact->bytes, block.size);
		}
	}
	if (UNLIKELY(!is_booked))
		action_tally(action->record, ABSENT_NO_ROOM, block.size);
	heap_count(recorder, &recorder->heaps[action->heap], block);
}

/* Books what a realloc that returned `result` did to the block that it was given. */
ALWAYS_INLINE void allocator_end_old(struct recorder *recorder, struct heap *heap,
				     uintptr_t address, struct block block, uint64_t size,
				     uintptr_t result)
{
	if (block.counters == 0)
		return;
	if (LIKELY(result != 0 || size == 0))
		heap_book_free(recorder, heap, address, block);
	else
		heap_put(recorder, heap, address, block);
}

/* The heap to look a freed block up in, or NULL if this process has recorded none there. */
ALWAYS_INLINE struct heap *allocator_heap_if_used(struct recorder *recorder, size_t index)
{
	struct heap *heap = recorder->heaps[index].heap;

	if (LIKELY(heap != NULL))
		return heap;
	return LOAD(recorder->process->heaps[index]) != NULL ? heap_join(recorder, index) : NULL;
}

ALWAYS_INLINE void allocator_free(struct recorder *recorder, const struct action *action,
				  uintptr_t address, bool is_recording)
{
	struct heap *heap = allocator_heap_if_used(recorder, action->heap);

	if (LIKELY(is_recording))
		calls_count_stackless(recorder, action);
	if (LIKELY(heap != NULL))
		heap_free(recorder, heap, address);
}

/* For allocators that a SPEC describes. */
void allocator_enter(struct entry *entry, const struct action *action);
void allocator_leave(struct recorder *recorder, const struct open_call *call, uintptr_t returned);

/* For a call that never returned: it allocated nothing. */
void allocator_abandon(struct recorder *recorder, const struct open_call *call);

/* For a return whose open call is lost: if it was an allocator's, it counts as dropped. */
void allocator_count_lost(uintptr_t thunk, uintptr_t returned);

/* For a hit with no recorder. */
void allocator_tally(const struct registers *at_entry, const struct action *action,
		     enum absence why);
