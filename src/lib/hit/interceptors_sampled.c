/* Under sampling, nearly every call is only counted. These wrappers do that and no more. */
#include "hit/interceptors.h"

#include "base/hit_path.h"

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

/* The allocator may have run anything: a new-handler can fork, or end the run. */
ALWAYS_INLINE bool is_still_plain(const struct recorder *recorder, const struct target *target,
				  const struct action *action)
{
	return recorder_at_hand() == recorder && action == LOAD(target->actions) &&
	       recorder->actions[action->index].stackless != NULL;
}

/* `old` is the block that the call ends, or 0. */
ALWAYS_INLINE uintptr_t allocate(struct arguments arguments, const struct target *target,
				 uintptr_t old, uint64_t size, const uintptr_t *slot)
{
	const struct action *action = LOAD(target->actions);
	struct recorder *recorder = recorder_at_hand();
	struct heap_share *share =
		plain_counters(recorder, action) != NULL ? &recorder->heaps[action->heap] : NULL;
	/* A copy: if this one is taken, the full wrapper draws the same number. */
	uint64_t random = share != NULL ? recorder->random : 0;

	if (UNLIKELY(share == NULL || share->wrapped.slot != NULL || share->open_calls != 0 ||
		     (old != 0 && may_be_recorded(share, old)) ||
		     sampling_takes(action->sampling, &random, size)))
		return (target->signature.pointer != 0 ? wrapper_realloc : wrapper_alloc)(
			arguments.a, arguments.b, arguments.c, target);
	recorder->random = random;
	share->wrapped = (struct call_mark){slot, *slot};

	const uintptr_t address = call_original(target, arguments);

	share->wrapped.slot = NULL;
	if (UNLIKELY(address == 0))
		return 0;
	if (UNLIKELY(!is_still_plain(recorder, target, action)))
		return wrapper_book_unsampled(target, action, address, size);

	struct profile_allocations *exact = (void *)recorder->actions[action->index].stackless;

	recorder_lock(recorder, slot);
	exact->calls.count++;
	exact->bytes += size;
	heap_count(recorder, share, (struct new_block){address, size, 0});
	recorder_unlock(recorder);
	return address;
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_malloc(uintptr_t a, uintptr_t b, uintptr_t c,
						  const struct target *target)
{
	return allocate((struct arguments){a, b, c}, target, 0, a, CALLERS_FRAME().slot);
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_realloc(uintptr_t a, uintptr_t b, uintptr_t c,
						   const struct target *target)
{
	return allocate((struct arguments){a, b, c}, target, a, b, CALLERS_FRAME().slot);
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_alloc(uintptr_t a, uintptr_t b, uintptr_t c,
						 const struct target *target)
{
	const struct arguments arguments = {a, b, c};

	return allocate(arguments, target, target->signature.pointer != 0 ? a : 0,
			size_of(target, arguments), CALLERS_FRAME().slot);
}

uintptr_t wrapper_sampled_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = a;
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
