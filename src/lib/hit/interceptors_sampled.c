/* Under sampling, nearly every call is only counted. These wrappers do that and no more. */
#include "hit/interceptors.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

#ifdef __x86_64__

/* The action's exact counters, if nothing stands in the way of just adding to them. */
ALWAYS_INLINE struct profile_calls *plain_counters(const struct thread_state *thread,
						   const struct action *action)
{
	if (UNLIKELY(thread == NULL || action == NULL || LOAD_ACQUIRE(session.paused) != 0 ||
		     thread->ticker < 0 || action->index >= thread->action_capacity ||
		     thread->heaps[action->heap].heap == NULL))
		return NULL;
	return thread->actions[action->index].stackless;
}

ALWAYS_INLINE bool may_be_recorded(const struct heap_local *local, uintptr_t address)
{
	return UNLIKELY(LOAD_ACQUIRE(*heap_filter_counter(local->heap, address)) != 0);
}

/* The allocator may have run anything: a new-handler can fork, or end the run. */
ALWAYS_INLINE bool is_still_plain(const struct thread_state *thread,
				  const struct probe_state *state, const struct action *action)
{
	return thread_current_fast() == thread && action == LOAD_ACQUIRE(state->actions) &&
	       thread->actions[action->index].stackless != NULL;
}

/* `old` is the block that the call ends, or 0. */
ALWAYS_INLINE uintptr_t allocate(struct arguments arguments, const struct probe_state *state,
				 uintptr_t old, uint64_t size, const uintptr_t *return_slot)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = thread_current_fast();
	struct heap_local *local =
		plain_counters(thread, action) != NULL ? &thread->heaps[action->heap] : NULL;
	/* A copy: if this one is taken, the full wrapper draws the same number. */
	uint64_t random = local != NULL ? thread->random : 0;

	if (UNLIKELY(local == NULL || local->intercepted.return_slot != NULL ||
		     local->pending != 0 || (old != 0 && may_be_recorded(local, old)) ||
		     sampling_takes(action->sampling, &random, size)))
		return (state->signature.pointer != 0 ? wrapper_realloc : wrapper_alloc)(
			arguments.a, arguments.b, arguments.c, state);
	thread->random = random;
	local->intercepted = (struct call_mark){return_slot, *return_slot};

	const uintptr_t address = call_original(state, arguments);

	local->intercepted.return_slot = NULL;
	if (UNLIKELY(address == 0))
		return 0;
	if (UNLIKELY(!is_still_plain(thread, state, action)))
		return wrapper_book_unsampled(state, action, address, size);

	struct profile_allocations *exact = (void *)thread->actions[action->index].stackless;

	thread_enter(thread, return_slot);
	exact->calls.count++;
	exact->bytes += size;
	heap_count(thread, local, (struct new_block){address, size, 0});
	thread_leave(thread);
	return address;
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_malloc(uintptr_t a, uintptr_t b, uintptr_t c,
						  const struct probe_state *state)
{
	return allocate((struct arguments){a, b, c}, state, 0, a, CALLERS_FRAME().return_slot);
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_realloc(uintptr_t a, uintptr_t b, uintptr_t c,
						   const struct probe_state *state)
{
	return allocate((struct arguments){a, b, c}, state, a, b, CALLERS_FRAME().return_slot);
}

AWAITS_ALLOCATOR uintptr_t wrapper_sampled_alloc(uintptr_t a, uintptr_t b, uintptr_t c,
						 const struct probe_state *state)
{
	const struct arguments arguments = {a, b, c};

	return allocate(arguments, state, state->signature.pointer != 0 ? a : 0,
			size_of(state, arguments), CALLERS_FRAME().return_slot);
}

uintptr_t wrapper_sampled_free(uintptr_t a, uintptr_t b, uintptr_t c,
			       const struct probe_state *state)
{
	const struct arguments arguments = {a, b, c};
	const uintptr_t address = a;
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = thread_current_fast();
	struct profile_calls *counters = plain_counters(thread, action);

	if (UNLIKELY(counters == NULL || may_be_recorded(&thread->heaps[action->heap], address)))
		return wrapper_free(a, b, c, state);
	/* One instruction, so that a signal handler's free cannot come between. */
	__asm__("add %1, %0" : "+m"(counters->count) : "r"((uint64_t)(address != 0)) : "cc");
	return call_original(state, arguments);
}

#endif
