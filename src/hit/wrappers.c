/*
 * The quick way to watch a standard allocator: an ordinary C function in its place, which calls
 * the original. Nothing is saved that the calling convention lets it lose, and no thunk is needed.
 */
#include "hit/allocator.h"
#include "hit/chores.h"
#include "hit/entry.h"

#include "common/hit_path.h"

#ifdef __x86_64__

typedef uintptr_t original(uintptr_t a, uintptr_t b, uintptr_t c);

struct arguments {
	uintptr_t a, b, c;
};

ALWAYS_INLINE uintptr_t call_original(const struct target *target, struct arguments arguments)
{
	return ((original *)target->probe.resume)(arguments.a, arguments.b, arguments.c);
}

ALWAYS_INLINE uintptr_t argument(struct arguments arguments, uint8_t number)
{
	return LIKELY(number == 1) ? arguments.a : number == 2 ? arguments.b : arguments.c;
}

ALWAYS_INLINE uint64_t size_of(const struct target *target, struct arguments arguments)
{
	const struct plain_signature signature = target->signature;
	uint64_t size = argument(arguments, signature.size);

	if (signature.factor != 0 &&
	    __builtin_mul_overflow(size, argument(arguments, signature.factor), &size))
		return UINT64_MAX;
	return size;
}

ALWAYS_INLINE uintptr_t result_of(const struct target *target, struct arguments arguments,
				  uintptr_t returned)
{
	if (LIKELY(target->signature.result == 0))
		return returned;
	return (int)returned == 0 ? *(uintptr_t *)argument(arguments, target->signature.result) : 0;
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

ALWAYS_INLINE void book(struct recorder *recorder, const struct action *action,
			struct short_frame frame, struct new_block block)
{
	struct heap *heap = heap_of(recorder, action->heap);

	if (UNLIKELY(heap == NULL)) {
		action_tally(action->record, ABSENT_NO_ROOM, block.size);
	} else if (allocator_samples(recorder, action, block.size)) {
		allocator_book(
			recorder, action, heap,
			LIKELY(action->takes_stack)
				? stack_of_call(&recorder->walker, &recorder->tree, frame, NULL)
				: &(struct stack){.place = tree_root(PROFILE_ROOT_NO_STACK)},
			block);
	} else {
		allocator_book(recorder, action, heap, NULL, block);
	}
}

RARE static uintptr_t call_unrecorded(const struct target *target, const struct action *action,
				      struct arguments arguments, enum absence why)
{
	if (action != NULL && action->kind != RULE_ALLOC)
		action_lose_free(why);
	if (action != NULL && LOAD(run.paused) == 0)
		action_tally(action->record, why,
			     action->kind == RULE_FREE ? 0 : size_of(target, arguments));
	return call_original(target, arguments);
}

uintptr_t wrapper_alloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};

	if (UNLIKELY(LOAD(run.paused) != 0))
		return call_original(target, arguments);

	const struct short_frame frame = CALLERS_FRAME();
	const struct action *action = LOAD(target->actions);
	enum absence why = ABSENT_UNWANTED;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL || action == NULL))
		return call_unrecorded(target, action, arguments, why);
	if (open_calls_nested(recorder, frame, action->heap) || !open_calls_allow(recorder, frame))
		return call_original(target, arguments);

	const uintptr_t returned =
		call_marked(&recorder->heaps[action->heap], frame.slot, target, arguments);
	const struct new_block block = {result_of(target, arguments, returned),
					size_of(target, arguments), 0};

	/* The allocator may have run anything: a new-handler can fork, or end the run. */
	recorder = recorder_get(frame, &why);
	if (UNLIKELY(block.address == 0 || action != LOAD(target->actions)))
		return returned;
	if (UNLIKELY(recorder == NULL)) {
		action_tally(action->record, why, block.size);
		return returned;
	}
	recorder_lock(recorder, frame.slot);
	book(recorder, action, frame, block);
	chores_and_unlock(recorder);
	return returned;
}

uintptr_t wrapper_realloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const struct short_frame frame = CALLERS_FRAME();
	const struct action *action = LOAD(target->actions);
	enum absence why = ABSENT_UNWANTED;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL || action == NULL))
		return call_unrecorded(target, action, arguments, why);

	const bool is_recording = open_calls_allow(recorder, frame);
	const uintptr_t old_address = argument(arguments, target->signature.pointer);
	struct heap *heap = allocator_heap_if_used(recorder, action->heap);

	if ((!is_recording && heap == NULL) || open_calls_nested(recorder, frame, action->heap))
		return call_original(target, arguments);

	const struct block old =
		old_address != 0 && heap != NULL ? heap_take(heap, old_address) : (struct block){0};
	const uintptr_t returned =
		call_marked(&recorder->heaps[action->heap], frame.slot, target, arguments);
	const struct new_block block = {returned, size_of(target, arguments), 0};

	recorder = recorder_get(frame, &why);
	if (UNLIKELY(action != LOAD(target->actions)))
		return returned;
	if (UNLIKELY(recorder == NULL)) {
		action_lose_free(why);
		action_tally(action->record, why, block.size);
		return returned;
	}
	recorder_lock(recorder, frame.slot);
	if (LIKELY(heap == recorder->heaps[action->heap].heap))
		allocator_end_old(recorder, heap, old_address, old, block.size, returned);
	if (returned != 0 && is_recording)
		book(recorder, action, frame, block);
	chores_and_unlock(recorder);
	return returned;
}

uintptr_t wrapper_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = argument(arguments, target->signature.pointer);

	if (address == 0)
		return call_original(target, arguments);

	const struct short_frame frame = CALLERS_FRAME();
	const struct action *action = LOAD(target->actions);
	enum absence why = ABSENT_UNWANTED;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL || action == NULL))
		return call_unrecorded(target, action, arguments, why);
	recorder_lock(recorder, frame.slot);
	allocator_free(recorder, action, address, open_calls_allow(recorder, frame));
	recorder->until_chores--;
	chores_and_unlock(recorder);
	return call_original(target, arguments);
}

#endif
