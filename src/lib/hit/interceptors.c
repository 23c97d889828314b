#include "hit/interceptors.h"

#include "heap/account.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

#ifdef __x86_64__

ALWAYS_INLINE uintptr_t result_of(const struct probe_state *state, struct arguments arguments,
				  uintptr_t returned)
{
	if (LIKELY(state->signature.result == 0))
		return returned;
	const uintptr_t *stored = (const uintptr_t *)argument(arguments, state->signature.result);

	return (int)returned == 0 && stored != NULL ? *stored : 0;
}

/* Calls the original with the mark set that tells its own calls of the allocator apart. */
ALWAYS_INLINE uintptr_t call_marked(struct heap_local *local, const uintptr_t *return_slot,
				    const struct probe_state *state, struct arguments arguments)
{
	/* Set if this is a signal handler that interrupted the allocator. */
	const struct call_mark outer = local->intercepted;

	local->intercepted = (struct call_mark){return_slot, *return_slot};
	const uintptr_t returned = call_original(state, arguments);

	local->intercepted = outer;
	return returned;
}

NOINLINE static void book_anyhow(struct thread_state *thread, const struct action *action,
				 struct frame_cursor frame, struct new_block block)
{
	struct heap *heap = heap_of(thread, action->heap);

	if (UNLIKELY(heap == NULL)) {
		count_dropped(action->record, DROP_NO_ROOM, block.size);
	} else if (allocator_samples(thread, action, block.size)) {
		if (LIKELY(heap->shadow != NULL))
			shadow_prefetch(heap->shadow, block.address);
		allocator_book(thread, action, heap,
			       LIKELY(action->takes_stack)
				       ? stack_of_call(&thread->walker, &thread->cct, frame, NULL)
				       : &(struct stack){.node = PROFILE_ROOT_NO_STACK},
			       block);
	} else {
		allocator_book(thread, action, heap, NULL, block);
	}
}

/* The same with fewer questions, for a small block of a plain heap. */
ALWAYS_INLINE void book(struct thread_state *thread, const struct action *action,
			struct frame_cursor frame, struct new_block new)
{
	struct heap_local *local = &thread->heaps[action->heap];
	uint64_t *cell =
		LIKELY(local->heap != NULL && local->heap->fast_path_ok && new.size < CELL_LARGE)
			? shadow_cell_fast(local->heap->shadow, new.address)
			: NULL;

	if (LIKELY(cell != NULL)) {
		__builtin_prefetch(cell);

		const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, action->record,
					  heap_size_class(new.size)};
		struct stack *stack = stack_of_call(&thread->walker, &thread->cct, frame, NULL);
		const profile_ref counters = stack_counters(stack, &thread->cct, leaf);

		if (LIKELY(counters != 0 && cell_is_empty(cell))) {
			*cell = cell_pack(new.address,
					  (struct block){counters, thread->index, new.size});
			heap_add(local, thread_item(thread, counters),
				 (struct weight){1, new.size});
			heap_count(thread, local, new);
			return;
		}
	}
	book_anyhow(thread, action, frame, new);
}

COLD static void tally(const struct action *action, enum drop_reason why, uint64_t size)
{
	if (action->kind != RULE_ALLOC)
		count_lost_free(why);
	if (LOAD_ACQUIRE(session.paused) == 0)
		count_dropped(action->record, why, size);
}

COLD uintptr_t wrapper_book_unsampled(const struct probe_state *state, const struct action *action,
				      uintptr_t address, uint64_t size)
{
	const struct frame_cursor frame = CALLERS_FRAME();
	enum drop_reason why;
	struct thread_state *thread = thread_current(frame, &why);

	if (action != LOAD_ACQUIRE(state->actions))
		return address;
	if (thread == NULL) {
		count_dropped(action->record, why, size);
		return address;
	}
	thread_enter(thread, frame.return_slot);
	allocator_book(thread, action, NULL, NULL, (struct new_block){address, size, 0});
	thread_leave(thread);
	return address;
}

/* While paused, only the blocks that were recorded before are of interest. */
ALWAYS_INLINE bool is_paused_and_empty(const struct action *action)
{
	if (LIKELY(LOAD_ACQUIRE(session.paused) == 0) || action == NULL)
		return false;
	const struct process_state *process = LOAD_ACQUIRE(session.page->process);

	return process == NULL || LOAD_ACQUIRE(process->heaps[action->heap]) == NULL;
}

/* An allocation, which with `resizes` also ends the block that it is given. */
ALWAYS_INLINE uintptr_t watch(struct arguments arguments, const struct probe_state *state,
			      struct frame_cursor frame, bool resizes)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	enum drop_reason why = DROP_UNWANTED;
	struct thread_state *thread = thread_current(frame, &why);

	if (UNLIKELY(thread == NULL || action == NULL)) {
		if (action != NULL)
			tally(action, why, size_of(state, arguments));
		return call_original(state, arguments);
	}

	struct heap_local *local = &thread->heaps[action->heap];

	if (local->intercepted.return_slot != NULL &&
	    is_called_by_allocator(local, frame.return_slot))
		return call_original(state, arguments);

	const bool is_recording = thread_is_recording(thread, frame);
	const uintptr_t old_address = resizes ? argument(arguments, state->signature.pointer) : 0;
	struct heap *heap = old_address != 0 ? allocator_heap_if_used(thread, action->heap) : NULL;

	if ((!is_recording && heap == NULL) || thread_is_in_allocator(thread, frame, action->heap))
		return call_original(state, arguments);

	const struct block old = heap != NULL ? heap_take(heap, old_address) : (struct block){0};
	const uintptr_t returned = call_marked(local, frame.return_slot, state, arguments);
	const struct new_block block = {result_of(state, arguments, returned),
					size_of(state, arguments), 0};
	const bool is_counted = block.address != 0 && is_recording;

	/* The allocator may have run anything: a new-handler can fork, or end the run. */
	thread = thread_current(frame, &why);
	if (UNLIKELY(action != LOAD_ACQUIRE(state->actions)))
		return returned;
	if (UNLIKELY(thread == NULL)) {
		if (old.counters != 0)
			count_lost_free(why);
		if (is_counted)
			count_dropped(action->record, why, block.size);
		return returned;
	}
	thread_enter(thread, frame.return_slot);
	if (heap != NULL && LIKELY(heap == thread->heaps[action->heap].heap))
		allocator_end_old(thread, heap, old_address, old, block.size, block.address);
	if (LIKELY(is_counted))
		book(thread, action, frame, block);
	periodic_run_and_leave(thread);
	return returned;
}

AWAITS_ALLOCATOR static uintptr_t watch_alloc(uintptr_t a, uintptr_t b, uintptr_t c,
					      const struct probe_state *state)
{
	return watch((struct arguments){a, b, c}, state, CALLERS_FRAME(), false);
}

AWAITS_ALLOCATOR static uintptr_t watch_realloc(uintptr_t a, uintptr_t b, uintptr_t c,
						const struct probe_state *state)
{
	return watch((struct arguments){a, b, c}, state, CALLERS_FRAME(), true);
}

ALWAYS_INLINE void book_free(struct thread_state *thread, const struct action *action,
			     uintptr_t address, struct frame_cursor frame)
{
	thread_enter(thread, frame.return_slot);
	allocator_free(thread, action, address, thread_is_recording(thread, frame));
	thread->ticker--;
	periodic_run_and_leave(thread);
}

/* Apart, so that watch_free takes no variable's address, and can leave by a tail call. */
COLD static struct thread_state *prepare_for_free(const struct action *action,
						  struct frame_cursor frame)
{
	enum drop_reason why;
	struct thread_state *thread = thread_current_slow(frame, &why);

	if (thread == NULL)
		tally(action, why, 0);
	return thread;
}

NOINLINE static uintptr_t watch_free(uintptr_t a, uintptr_t b, uintptr_t c,
				     const struct probe_state *state)
{
	const struct arguments arguments = {a, b, c};
	const struct frame_cursor frame = CALLERS_FRAME();
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = thread_current_fast();

	if (LIKELY(action != NULL) &&
	    (LIKELY(thread != NULL) || (thread = prepare_for_free(action, frame)) != NULL))
		book_free(thread, action, argument(arguments, state->signature.pointer), frame);
	return call_original(state, arguments);
}

/* Books the free of a small block of this thread's in a plain heap; or does nothing, and says so.
 */
ALWAYS_INLINE bool free_plainly(struct thread_state *thread, const struct action *action,
				uintptr_t address)
{
	struct heap_local *local = &thread->heaps[action->heap];
	const struct heap *heap = local->heap;

	if (UNLIKELY(heap == NULL || !heap->fast_path_ok || LOAD_ACQUIRE(session.paused) != 0 ||
		     session.has_within || thread->ticker < 0 ||
		     action->index >= thread->action_capacity ||
		     peak_needs_reconciling(heap, local)))
		return false;
	uint64_t *cell = shadow_cell_fast(heap->shadow, address);
	struct profile_calls *frees = thread->actions[action->index].stackless;

	if (UNLIKELY(cell == NULL || frees == NULL))
		return false;
	const struct block block = cell_unpack(*cell);

	if (UNLIKELY(block.counters == 0 || *cell % SHADOW_GRANULARITY != 0 ||
		     block.size == CELL_LARGE || block.owner != thread->index))
		return false;
	*cell = 0;
	frees->count++;
	thread->ticker--;
	heap_subtract(thread, local, thread_item(thread, block.counters), address,
		      (struct weight){1, block.size});
	return true;
}

/* The calls that need no watching leave by a tail call. */

uintptr_t wrapper_alloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct probe_state *state)
{
	if (LOAD_ACQUIRE(session.paused) != 0)
		return call_original(state, (struct arguments){a, b, c});
	return watch_alloc(a, b, c, state);
}

uintptr_t wrapper_realloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct probe_state *state)
{
	if (is_paused_and_empty(LOAD_ACQUIRE(state->actions)))
		return call_original(state, (struct arguments){a, b, c});
	return watch_realloc(a, b, c, state);
}

uintptr_t wrapper_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct probe_state *state)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = argument(arguments, state->signature.pointer);
	const struct action *action = LOAD_ACQUIRE(state->actions);

	if (address == 0 || is_paused_and_empty(action))
		return call_original(state, arguments);
	struct thread_state *thread = thread_current_fast();

	if (LIKELY(thread != NULL && action != NULL)) {
		/* The allocator will want the block's header: let that miss overlap with ours. */
		__builtin_prefetch((const char *)address - 1);
		thread_enter(thread, CALLERS_FRAME().return_slot);

		const bool is_booked = free_plainly(thread, action, address);

		thread_leave(thread);
		if (LIKELY(is_booked))
			return call_original(state, arguments);
	}
	return watch_free(a, b, c, state);
}

#endif
