/*
 * The fast entries of --func and --calls, for a function whose one action counts it under its
 * stack, unsampled. They pass every other case to dispatch.c, with nothing changed.
 */
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"

#include "base/hit_path.h"

#define FAST_COST_WINDOW 16U
#define FAST_COST_SPACING 64U

/* NULL if the hit is for dispatch_enter. */
ALWAYS_INLINE struct thread_state *enter_if_recording(const struct action *action,
						      const uintptr_t *return_slot)
{
	return LIKELY(action != NULL && LOAD_ACQUIRE(session.paused) == 0)
		       ? thread_enter_fast(return_slot)
		       : NULL;
}

/* `stack` is NULL if the stack cache missed. */
NOINLINE static bool count_call_slow(struct thread_state *thread, const struct action *action,
				     const struct registers *at_entry, struct stack *stack)
{
	struct hit hit = {.thread = thread, .stack = stack};

	if (stack == NULL)
		hit.stack = stack_walk(&thread->walker, &thread->cct, frame_at_entry(at_entry),
				       at_entry);
	(void)record_call(&hit, action, ACCOUNT_SLOW);
	periodic_run_and_leave(thread);
	return false;
}

bool dispatch_counted(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	const struct frame_cursor frame = frame_at_entry(at_entry);
	struct thread_state *thread = enter_if_recording(action, frame.return_slot);

	if (UNLIKELY(thread == NULL))
		return dispatch_enter(at_entry, state);

	struct hit hit = {.thread = thread,
			  .stack = stack_cache_find(thread->walker.cache, frame, STACK_FINAL)};

	if (UNLIKELY(hit.stack == NULL || thread->ticker <= 0 ||
		     record_call(&hit, action, ACCOUNT_FAST) == NULL))
		return count_call_slow(thread, action, at_entry, hit.stack);
	thread_leave(thread);
	return false;
}

/* A second clock reading would be much of the entry's cost, so only one entry in 64 takes it. */
ALWAYS_INLINE void discount_fast_entry(struct call_clock *clock, uint64_t ticks)
{
	const uint32_t usual = clock->fast_cost / FAST_COST_WINDOW;

	if (LIKELY(++clock->fast_entries % FAST_COST_SPACING != 0 && usual != 0)) {
		clock->overhead += usual + tick_clock.fast.inner - tick_clock.reading_cost;
		return;
	}
	const uint64_t cost = calls_discount_entry(clock, ticks, tick_clock.fast);
	/* Capped, so that an interrupt during this entry does not skew the average. */
	const uint32_t sample =
		(uint32_t)MIN_OF(cost, 4 * (usual != 0 ? usual : tick_clock.reading_cost + 64));

	clock->fast_cost += usual != 0 ? sample - usual : sample * FAST_COST_WINDOW;
}

/* The call's frame if the function of `caller` makes the call directly, else NULL. */
ALWAYS_INLINE const struct cached_frame *frame_in(const struct pending_return *caller,
						  const struct stack_walker *walker,
						  struct frame_cursor frame)
{
	struct stack_span span = {(uintptr_t)frame.return_slot, walker->memory.high, true};
	const struct cached_frame *cached =
		frame_cache_lookup(PC_RETURN_ADDRESS, *frame.return_slot);

	return LIKELY(cached != NULL &&
		      stack_memory_known(&walker->memory, (uintptr_t)frame.return_slot) &&
		      compact_rule_follow(cached->rule, &span, &frame) &&
		      frame.return_slot == caller->mark.return_slot &&
		      *frame.return_slot == caller->mark.value &&
		      caller->depth + 1U < walker->depth)
		       ? cached
		       : NULL;
}

/* Diverts the call's return, counts it in `counters`, and starts its timing. */
ALWAYS_INLINE void begin_timed(struct thread_state *thread, struct pending_return *call,
			       const struct action *action, profile_ref counters, uint64_t ticks)
{
	struct hit hit = {.thread = thread,
			  .stack = &(struct stack){.probe = action->record, .counters = {counters}}};

	*(uintptr_t *)call->mark.return_slot = call->mark.value;
	call->timing = calls_start_timing(thread, action, record_call(&hit, action, ACCOUNT_FAST),
					  ticks, tick_clock.fast);
	pending_commit(thread);
}

/* For a new stack, or when periodic work is due. False if dispatch_enter must take over. */
NOINLINE static bool begin_timed_slow(struct thread_state *thread, struct pending_return *call,
				      profile_ref site, const struct registers *at_entry,
				      uint64_t ticks)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_TIMES, .probe = call->action->record};

	call->node =
		site > SITE_UNRECORDED ? cct_child(&thread->cct, call[-1].node, site) : CCT_NO_ROOM;

	const profile_ref counters = cct_counters(&thread->cct, call->node, leaf);

	if (UNLIKELY(counters == 0)) {
		thread_leave(thread);
		return false;
	}
	begin_timed(thread, call, call->action, counters, ticks);
	if (UNLIKELY(thread->walker.checks_itself))
		stack_check(&thread->walker, &thread->cct, call->node, at_entry);
	if (thread->ticker < 0)
		periodic_run(thread);
	(void)calls_discount_entry(&thread->clock, ticks, tick_clock.fast);
	thread_leave(thread);
	return true;
}

/*
 * Handles a call made by the function of the newest pending return, as nearly all are under
 * --calls. No frame above that function can change while it runs, so the stack is its stack and one
 * frame.
 */
bool dispatch_timed(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	const uintptr_t *return_slot = registers_return_slot(at_entry);
	struct thread_state *thread = enter_if_recording(action, return_slot);

	if (UNLIKELY(thread == NULL))
		return dispatch_enter(at_entry, state);
	const uint64_t ticks = clock_ticks();
	struct pending_return *call = &thread->pending[thread->pending_count];
	const uintptr_t thunk = thunk_known(*return_slot);
	const struct cached_frame *frame =
		LIKELY(thread->pending_count != 0 &&
		       thread->pending_count < thread->pending_capacity &&
		       action->index < thread->action_capacity && thunk != 0 &&
		       !pending_may_be_anothers(thread, call - 1))
			? frame_in(call - 1, &thread->walker, frame_at_entry(at_entry))
			: NULL;

	if (UNLIKELY(frame == NULL))
		return dispatch_entered(at_entry, action, thread, ticks);
	call->mark = (struct call_mark){return_slot, thunk};
	call->action = action;
	call->depth = (uint16_t)(call[-1].depth + 1);
	call->returns_fast = true;
	call->node = cct_follow(&thread->cct, call[-1].node, frame->ref);

	const profile_ref counters = cct_follow(&thread->cct, call->node,
						leaf_key((struct leaf){.probe = action->record}));

	if (UNLIKELY(counters == 0 || thread->ticker <= 0 || thread->walker.checks_itself))
		return begin_timed_slow(thread, call, frame->ref, at_entry, ticks) ||
		       dispatch_enter(at_entry, state);
	begin_timed(thread, call, action, counters, ticks);
	discount_fast_entry(&thread->clock, ticks);
	thread_leave(thread);
	return true;
}

void dispatch_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned)
{
	const uint64_t ticks = session.is_timed ? clock_ticks() : 0;
	struct thread_state *thread = thread_enter_fast(return_slot);

	if (LIKELY(thread != NULL)) {
		const size_t count = thread->pending_count;
		const struct pending_return *call = &thread->pending[count - (count != 0)];

		if (LIKELY(count != 0 && call->returns_fast &&
			   call->mark.return_slot == return_slot &&
			   call->mark.value == thunk_return_point(*return_slot))) {
			thread->pending_count = count - 1;
			record_return(thread, call->action, &call->timing, ticks, ACCOUNT_FAST);
			thread_leave(thread);
			return;
		}
		thread_leave(thread);
	}
	dispatch_return_slow(return_slot, bp, returned, ticks);
}
