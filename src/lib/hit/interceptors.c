#include "hit/interceptors.h"

#include "heap/account.h"
#include "hit/periodic.h"

#include "base/hit_path.h"

#ifdef __x86_64__

ALWAYS_INLINE uintptr_t result_of(const struct target *target, struct arguments arguments,
				  uintptr_t returned)
{
	if (LIKELY(target->signature.result == 0))
		return returned;
	const uintptr_t *stored = (const uintptr_t *)argument(arguments, target->signature.result);

	return (int)returned == 0 && stored != NULL ? *stored : 0;
}

/* Calls the original with the mark set that tells its own calls of the allocator apart. */
ALWAYS_INLINE uintptr_t call_marked(struct heap_share *share, const uintptr_t *slot,
				    const struct target *target, struct arguments arguments)
{
	/* Set if this is a signal handler that interrupted the allocator. */
	const struct call_mark outer = share->wrapped;

	share->wrapped = (struct call_mark){slot, *slot};
	const uintptr_t returned = call_original(target, arguments);

	share->wrapped = outer;
	return returned;
}

NOINLINE static void book_anyhow(struct recorder *recorder, const struct action *action,
				 struct short_frame frame, struct new_block block)
{
	struct heap *heap = heap_of(recorder, action->heap);

	if (UNLIKELY(heap == NULL)) {
		action_tally(action->record, ABSENT_NO_ROOM, block.size);
	} else if (allocator_samples(recorder, action, block.size)) {
		if (LIKELY(heap->blocks != NULL))
			blocks_prefetch(heap->blocks, block.address);
		allocator_book(
			recorder, action, heap,
			LIKELY(action->takes_stack)
				? stack_of_call(&recorder->walker, &recorder->tree, frame, NULL)
				: &(struct stack){.place = PROFILE_ROOT_NO_STACK},
			block);
	} else {
		allocator_book(recorder, action, heap, NULL, block);
	}
}

/* The same with fewer questions, for a small block of a plain heap. */
ALWAYS_INLINE void book(struct recorder *recorder, const struct action *action,
			struct short_frame frame, struct new_block new)
{
	struct heap_share *share = &recorder->heaps[action->heap];
	uint64_t *cell =
		LIKELY(share->heap != NULL && share->heap->is_plain && new.size < CELL_LARGE)
			? blocks_usual_cell(share->heap->blocks, new.address)
			: NULL;

	if (LIKELY(cell != NULL)) {
		__builtin_prefetch(cell);

		const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, action->record,
					  heap_size_class(new.size)};
		struct stack *stack =
			stack_of_call(&recorder->walker, &recorder->tree, frame, NULL);
		const profile_ref counters = stack_counters(stack, &recorder->tree, leaf);

		if (LIKELY(counters != 0 && cell_is_empty(cell))) {
			*cell = cell_pack(new.address,
					  (struct block){counters, recorder->index, new.size});
			heap_add(share, recorder_item(recorder, counters),
				 (struct weight){1, new.size});
			heap_count(recorder, share, new);
			return;
		}
	}
	book_anyhow(recorder, action, frame, new);
}

RARE static void tally(const struct action *action, enum absence why, uint64_t size)
{
	if (action->kind != RULE_ALLOC)
		action_lose_free(why);
	if (LOAD(run.paused) == 0)
		action_tally(action->record, why, size);
}

RARE uintptr_t wrapper_book_unsampled(const struct target *target, const struct action *action,
				      uintptr_t address, uint64_t size)
{
	const struct short_frame frame = CALLERS_FRAME();
	enum absence why;
	struct recorder *recorder = recorder_get(frame, &why);

	if (action != LOAD(target->actions))
		return address;
	if (recorder == NULL) {
		action_tally(action->record, why, size);
		return address;
	}
	recorder_lock(recorder, frame.slot);
	allocator_book(recorder, action, NULL, NULL, (struct new_block){address, size, 0});
	recorder_unlock(recorder);
	return address;
}

/* While paused, only the blocks that were recorded before are of interest. */
ALWAYS_INLINE bool is_paused_and_empty(const struct action *action)
{
	if (LIKELY(LOAD(run.paused) == 0) || action == NULL)
		return false;
	const struct process *process = LOAD(run.page->process);

	return process == NULL || LOAD(process->heaps[action->heap]) == NULL;
}

/* An allocation, which with `resizes` also ends the block that it is given. */
ALWAYS_INLINE uintptr_t watch(struct arguments arguments, const struct target *target,
			      struct short_frame frame, bool resizes)
{
	const struct action *action = LOAD(target->actions);
	enum absence why = ABSENT_UNWANTED;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL || action == NULL)) {
		if (action != NULL)
			tally(action, why, size_of(target, arguments));
		return call_original(target, arguments);
	}

	struct heap_share *share = &recorder->heaps[action->heap];

	if (share->wrapped.slot != NULL && is_called_by_allocator(share, frame.slot))
		return call_original(target, arguments);

	const bool is_recording = open_calls_allow(recorder, frame);
	const uintptr_t old_address = resizes ? argument(arguments, target->signature.pointer) : 0;
	struct heap *heap =
		old_address != 0 ? allocator_heap_if_used(recorder, action->heap) : NULL;

	if ((!is_recording && heap == NULL) || open_calls_nested(recorder, frame, action->heap))
		return call_original(target, arguments);

	const struct block old = heap != NULL ? heap_take(heap, old_address) : (struct block){0};
	const uintptr_t returned = call_marked(share, frame.slot, target, arguments);
	const struct new_block block = {result_of(target, arguments, returned),
					size_of(target, arguments), 0};
	const bool is_counted = block.address != 0 && is_recording;

	/* The allocator may have run anything: a new-handler can fork, or end the run. */
	recorder = recorder_get(frame, &why);
	if (UNLIKELY(action != LOAD(target->actions)))
		return returned;
	if (UNLIKELY(recorder == NULL)) {
		if (old.counters != 0)
			action_lose_free(why);
		if (is_counted)
			action_tally(action->record, why, block.size);
		return returned;
	}
	recorder_lock(recorder, frame.slot);
	if (heap != NULL && LIKELY(heap == recorder->heaps[action->heap].heap))
		allocator_end_old(recorder, heap, old_address, old, block.size, block.address);
	if (LIKELY(is_counted))
		book(recorder, action, frame, block);
	chores_and_unlock(recorder);
	return returned;
}

AWAITS_ALLOCATOR static uintptr_t watch_alloc(uintptr_t a, uintptr_t b, uintptr_t c,
					      const struct target *target)
{
	return watch((struct arguments){a, b, c}, target, CALLERS_FRAME(), false);
}

AWAITS_ALLOCATOR static uintptr_t watch_realloc(uintptr_t a, uintptr_t b, uintptr_t c,
						const struct target *target)
{
	return watch((struct arguments){a, b, c}, target, CALLERS_FRAME(), true);
}

ALWAYS_INLINE void book_free(struct recorder *recorder, const struct action *action,
			     uintptr_t address, struct short_frame frame)
{
	recorder_lock(recorder, frame.slot);
	allocator_free(recorder, action, address, open_calls_allow(recorder, frame));
	recorder->until_chores--;
	chores_and_unlock(recorder);
}

/* Apart, so that watch_free takes no variable's address, and can leave by a tail call. */
RARE static struct recorder *prepare_for_free(const struct action *action, struct short_frame frame)
{
	enum absence why;
	struct recorder *recorder = recorder_prepare(frame, &why);

	if (recorder == NULL)
		tally(action, why, 0);
	return recorder;
}

NOINLINE static uintptr_t watch_free(uintptr_t a, uintptr_t b, uintptr_t c,
				     const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const struct short_frame frame = CALLERS_FRAME();
	const struct action *action = LOAD(target->actions);
	struct recorder *recorder = recorder_at_hand();

	if (LIKELY(action != NULL) &&
	    (LIKELY(recorder != NULL) || (recorder = prepare_for_free(action, frame)) != NULL))
		book_free(recorder, action, argument(arguments, target->signature.pointer), frame);
	return call_original(target, arguments);
}

/* Books the free of a small block of this thread's in a plain heap; or does nothing, and says so.
 */
ALWAYS_INLINE bool free_plainly(struct recorder *recorder, const struct action *action,
				uintptr_t address)
{
	struct heap_share *share = &recorder->heaps[action->heap];
	const struct heap *heap = share->heap;

	if (UNLIKELY(heap == NULL || !heap->is_plain || LOAD(run.paused) != 0 || run.has_within ||
		     recorder->until_chores < 0 || action->index >= recorder->action_capacity ||
		     heap_must_settle(heap, share)))
		return false;
	uint64_t *cell = blocks_usual_cell(heap->blocks, address);
	struct profile_calls *frees = recorder->actions[action->index].stackless;

	if (UNLIKELY(cell == NULL || frees == NULL))
		return false;
	const struct block block = cell_unpack(*cell);

	if (UNLIKELY(block.counters == 0 || *cell % BLOCK_GRAIN != 0 || block.size == CELL_LARGE ||
		     block.owner != recorder->index))
		return false;
	*cell = 0;
	frees->count++;
	recorder->until_chores--;
	heap_subtract(recorder, share, recorder_item(recorder, block.counters), address,
		      (struct weight){1, block.size});
	return true;
}

/* The calls that need no watching leave by a tail call. */

uintptr_t wrapper_alloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	if (LOAD(run.paused) != 0)
		return call_original(target, (struct arguments){a, b, c});
	return watch_alloc(a, b, c, target);
}

uintptr_t wrapper_realloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	if (is_paused_and_empty(LOAD(target->actions)))
		return call_original(target, (struct arguments){a, b, c});
	return watch_realloc(a, b, c, target);
}

uintptr_t wrapper_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = argument(arguments, target->signature.pointer);
	const struct action *action = LOAD(target->actions);

	if (address == 0 || is_paused_and_empty(action))
		return call_original(target, arguments);
	struct recorder *recorder = recorder_at_hand();

	if (LIKELY(recorder != NULL && action != NULL)) {
		/* The allocator will want the block's header: let that miss overlap with ours. */
		__builtin_prefetch((const char *)address - 1);
		recorder_lock(recorder, CALLERS_FRAME().slot);

		const bool is_booked = free_plainly(recorder, action, address);

		recorder_unlock(recorder);
		if (LIKELY(is_booked))
			return call_original(target, arguments);
	}
	return watch_free(a, b, c, target);
}

#endif
