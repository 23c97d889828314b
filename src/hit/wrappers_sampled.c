/* Under sampling, nearly every call is only counted. These wrappers do that and no more. */
#include "hit/wrappers.h"

#include "common/hit_path.h"

#ifdef __x86_64__

/* The action's exact counters, if nothing stands in the way of just adding to them. */
ALWAYS_INLINE struct profile_calls *plain_counters(const struct recorder *recorder,
						   const struct action *action)
{
	if (UNLIKELY(recorder == NULL || action == NULL || LOAD(run.paused) != 0 ||
		     recorder->until_chores < 0 || action->index >= recorder->action_capacity ||
		     recorder->heaps[action->heap].heap == NULL))
		return NULL;
	return recorder->actions[action->index].stackless;
}

ALWAYS_INLINE bool may_be_recorded(const struct heap_share *share, uintptr_t address)
{
	return UNLIKELY(LOAD(*heap_filter_counter(share->heap, address)) != 0);
}

AWAITS_ALLOCATOR static uintptr_t allocate_unsampled(uintptr_t a, uintptr_t b, uintptr_t c,
						     const struct target *target,
						     struct recorder *recorder, uint64_t size)
{
	const struct action *action = target->actions;
	const struct short_frame frame = CALLERS_FRAME();
	struct heap_share *share = &recorder->heaps[action->heap];

	share->wrapped = (struct call_mark){frame.slot, *frame.slot};
	const uintptr_t address = call_original(target, (struct arguments){a, b, c});

	share->wrapped.slot = NULL;
	if (UNLIKELY(address == 0))
		return 0;
	/* The allocator may have run anything: a new-handler can fork, or end the run. */
	if (UNLIKELY(recorder_at_hand() != recorder || action != LOAD(target->actions) ||
		     recorder->actions[action->index].stackless == NULL)) {
		wrapper_book_unsampled(target, action, frame, (struct new_block){address, size, 0});
		return address;
	}
	struct profile_allocations *exact = (void *)recorder->actions[action->index].stackless;

	recorder_lock(recorder, frame.slot);
	exact->calls.count++;
	exact->bytes += size;
	heap_count(recorder, action->heap, (struct new_block){address, size, 0});
	recorder_unlock(recorder);
	return address;
}

uintptr_t wrapper_sampled_alloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};

	if (IS_PASSED_ON())
		return call_original(target, arguments);
	const struct action *action = LOAD(target->actions);
	const uint8_t old = target->signature.pointer;
	struct recorder *recorder = recorder_at_hand();

	if (LIKELY(plain_counters(recorder, action) != NULL)) {
		const struct heap_share *share = &recorder->heaps[action->heap];
		const uint64_t size = size_of(target, arguments);
		/* A copy: if this one is taken, the full wrapper draws the same number. */
		uint64_t random = recorder->random;

		if (LIKELY(share->wrapped.slot == NULL && share->open_calls == 0 &&
			   (old == 0 || !may_be_recorded(share, argument(arguments, old))) &&
			   !sampling_takes(action->sampling, &random, size))) {
			recorder->random = random;
			return allocate_unsampled(a, b, c, target, recorder, size);
		}
	}
	return old != 0 ? wrapper_realloc(a, b, c, target) : wrapper_alloc(a, b, c, target);
}

uintptr_t wrapper_sampled_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = argument(arguments, target->signature.pointer);
	const struct action *action = LOAD(target->actions);
	struct recorder *recorder = recorder_at_hand();
	struct profile_calls *counters = plain_counters(recorder, action);

	if (UNLIKELY(counters == NULL || may_be_recorded(&recorder->heaps[action->heap], address)))
		return wrapper_free(a, b, c, target);
	/* One instruction, so that a signal handler's free cannot come between. */
	__asm__("add %1, %0" : "+m"(counters->count) : "r"((uint64_t)(address != 0)) : "cc");
	return call_original(target, arguments);
}

#endif
