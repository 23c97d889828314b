/*
 * The short ways of --func and --calls, for a function whose one action counts it under its stack.
 * Whatever is not routine is left to dispatch.c, with nothing changed.
 */
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

#define FAST_COST_WINDOW 16U
#define FAST_COST_SPACING 64U

ALWAYS_INLINE struct profile_calls *count_call(struct thread_state *thread, profile_ref counters)
{
	struct profile_calls *calls = thread_item(thread, counters);

	thread->calls++;
	thread->ticker--;
	counter_add(&calls->count, 1);
	return calls;
}

NOINLINE static bool count_call_slow(struct thread_state *thread, const struct action *action,
				     const struct registers *at_entry, struct stack *stack,
				     uint32_t hash)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_CALLS, .probe = action->record};

	if (stack == NULL)
		stack = stack_walk(&thread->walker, &thread->cct, frame_at_entry(at_entry),
				   at_entry, hash);
	const profile_ref counters = stack_counters(stack, &thread->cct, leaf);

	if (LIKELY(counters != 0))
		(void)count_call(thread, counters);
	else
		count_dropped(action->record, DROP_NO_ROOM, 0);
	periodic_run_and_leave(thread);
	return false;
}

/* Routine here is a stack that has a memo, with this probe's counters in it. */
bool dispatch_counted(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = thread_current_fast();
	const struct frame_cursor frame = frame_at_entry(at_entry);
	uint32_t hash;

	if (UNLIKELY(thread == NULL || action == NULL || LOAD_ACQUIRE(session.paused) != 0 ||
		     thread->walker.checks_itself))
		return dispatch_enter(at_entry, state);
	thread_enter(thread, frame.return_slot);

	struct stack *stack = stack_cache_find(thread->walker.cache, frame, &hash);

	if (UNLIKELY(stack == NULL || stack->probe != action->record || thread->ticker <= 0))
		return count_call_slow(thread, action, at_entry, stack, hash);
	count_call(thread, stack->counters);
	thread_leave(thread);
	return false;
}

/* Reading the clock is much of an entry's cost, so routine ones are measured only now and then. */
ALWAYS_INLINE void discount_fast_entry(struct call_clock *clock, uint64_t ticks)
{
	const uint32_t usual = clock->fast_cost / FAST_COST_WINDOW;

	if (LIKELY(++clock->fast_entries % FAST_COST_SPACING != 0 && usual != 0)) {
		clock->overhead += usual + tick_clock.inner_cost - tick_clock.reading_cost;
		return;
	}
	const uint64_t cost = calls_discount_entry(clock, ticks);
	/* An interrupt is not part of the routine. */
	const uint32_t sample =
		(uint32_t)MIN_OF(cost, 4 * (usual != 0 ? usual : tick_clock.reading_cost + 64));

	clock->fast_cost += usual != 0 ? sample - usual : sample * FAST_COST_WINDOW;
}

/* The call's site, if the function of `caller` makes it; else 0. */
ALWAYS_INLINE profile_ref site_in(const struct pending_return *caller,
				  const struct stack_walker *walker, struct frame_cursor frame)
{
	struct stack_span span = {(uintptr_t)frame.return_slot, walker->memory.high, true};
	const struct cached_frame *site = frame_cache_lookup(PC_RETURN_ADDRESS, *frame.return_slot);

	return LIKELY(site != NULL && site->ref > SITE_UNRECORDED &&
		      stack_memory_known(&walker->memory, (uintptr_t)frame.return_slot) &&
		      compact_rule_follow(site->rule, &span, &frame) &&
		      frame.return_slot == caller->mark.return_slot &&
		      *frame.return_slot == caller->mark.value &&
		      caller->depth + 1U < walker->depth)
		       ? site->ref
		       : 0;
}

/* Counts the call, and starts its timing. */
ALWAYS_INLINE void begin_timed_fast(struct thread_state *thread, struct pending_return *call,
				    profile_ref counters, uint64_t ticks)
{
	call->timing =
		calls_start_timing(thread, call->action, count_call(thread, counters), ticks);
	pending_commit(thread);
}

/* For a call whose stack is new, or that has more to do. False if the profile has no room. */
NOINLINE static bool begin_timed_slow(struct thread_state *thread, struct pending_return *call,
				      profile_ref site, const struct registers *at_entry,
				      uint64_t ticks)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_TIMES, .probe = call->action->record};

	call->node = cct_child(&thread->cct, call[-1].node, site);

	const profile_ref counters = cct_counters(&thread->cct, call->node, leaf);

	if (UNLIKELY(counters == 0)) {
		thread_leave(thread);
		return false;
	}
	*(uintptr_t *)call->mark.return_slot = call->mark.value;
	begin_timed_fast(thread, call, counters, ticks);
	if (UNLIKELY(thread->walker.checks_itself))
		stack_check(&thread->walker, &thread->cct, call->node, at_entry);
	if (thread->ticker < 0)
		periodic_run(thread);
	(void)calls_discount_entry(&thread->clock, ticks);
	thread_leave(thread);
	return true;
}

/*
 * Routine here is a call made by the function of the newest open call, as nearly all are under
 * --calls. While that call runs nothing above it can change, so the stack needs no walk.
 */
bool dispatch_timed(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = thread_current_fast();
	uintptr_t *return_slot = (uintptr_t *)at_entry->value[CPU_SP];

	if (UNLIKELY(thread == NULL || action == NULL || LOAD_ACQUIRE(session.paused) != 0))
		return dispatch_enter(at_entry, state);
	const uint64_t ticks = clock_ticks();

	thread_enter(thread, return_slot);

	struct pending_return *call = &thread->pending[thread->pending_count];
	const uintptr_t thunk = thunk_known(*return_slot);
	const profile_ref site =
		LIKELY(thread->pending_count != 0 &&
		       thread->pending_count < thread->pending_capacity &&
		       action->index < thread->action_capacity && thunk != 0 &&
		       !thread->has_left_calls)
			? site_in(call - 1, &thread->walker, frame_at_entry(at_entry))
			: 0;

	if (UNLIKELY(site == 0))
		return dispatch_entered(at_entry, action, thread, ticks);
	call->mark = (struct call_mark){return_slot, thunk};
	call->action = action;
	call->depth = (uint16_t)(call[-1].depth + 1);
	call->returns_fast = true;
	call->node = cct_follow(&thread->cct, call[-1].node, site);

	const profile_ref counters = cct_follow(&thread->cct, call->node,
						leaf_key((struct leaf){.probe = action->record}));

	if (UNLIKELY(counters == 0 || thread->ticker <= 0 || thread->walker.checks_itself))
		return begin_timed_slow(thread, call, site, at_entry, ticks) ||
		       dispatch_enter(at_entry, state);
	*return_slot = thunk;
	begin_timed_fast(thread, call, counters, ticks);
	discount_fast_entry(&thread->clock, ticks);
	thread_leave(thread);
	return true;
}

void dispatch_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned)
{
	const uint64_t ticks = session.is_timed ? clock_ticks() : 0;
	struct thread_state *thread = thread_current_fast();

	if (LIKELY(thread != NULL)) {
		thread_enter(thread, return_slot);

		const size_t count = thread->pending_count;
		const struct pending_return *call = &thread->pending[count - (count != 0)];

		if (LIKELY(count != 0 && call->returns_fast &&
			   call->mark.return_slot == return_slot &&
			   call->mark.value == thunk_return_point(*return_slot))) {
			thread->pending_count = count - 1;
			thread->actions[call->action->index].running--;
			calls_add_time(call->timing.counters,
				       calls_measure(&thread->clock, &call->timing, ticks),
				       (struct weight){1, 1});
			thread->clock.overhead += tick_clock.outer_cost;
			thread_leave(thread);
			return;
		}
		thread_leave(thread);
	}
	dispatch_any_return(return_slot, bp, returned, ticks);
}
