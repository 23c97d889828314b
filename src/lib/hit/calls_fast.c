/*
 * The short ways of --func and --calls, for a function whose one action counts it under its stack.
 * Whatever is not routine is left to dispatch.c, with nothing changed.
 */
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/periodic.h"

#include "base/hit_path.h"

#define ROUTINE_WINDOW 16U
#define ROUTINE_SPACING 64U

ALWAYS_INLINE struct profile_calls *count_call(struct recorder *recorder, profile_ref counters)
{
	struct profile_calls *calls = recorder_item(recorder, counters);

	recorder->calls++;
	recorder->until_chores--;
	counter_add(&calls->count, 1);
	return calls;
}

NOINLINE static bool count_unusual_call(struct recorder *recorder, const struct action *action,
					const struct registers *at_entry, struct stack *stack,
					uint32_t pick)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_CALLS, .probe = action->record};

	if (stack == NULL)
		stack = stack_walk(&recorder->walker, &recorder->tree, frame_at_entry(at_entry),
				   at_entry, pick);
	const profile_ref counters = stack_counters(stack, &recorder->tree, leaf);

	if (LIKELY(counters != 0))
		(void)count_call(recorder, counters);
	else
		action_tally(action->record, ABSENT_NO_ROOM, 0);
	chores_and_unlock(recorder);
	return false;
}

/* Routine here is a stack that has a memo, with this probe's counters in it. */
bool dispatch_counted(struct registers *at_entry, const struct target *target)
{
	const struct action *action = LOAD(target->actions);
	struct recorder *recorder = recorder_at_hand();
	const struct short_frame frame = frame_at_entry(at_entry);
	uint32_t pick;

	if (UNLIKELY(recorder == NULL || action == NULL || LOAD(run.paused) != 0 ||
		     recorder->walker.checks_itself))
		return dispatch_enter(at_entry, target);
	recorder_lock(recorder, frame.slot);

	struct stack *stack = memo_find(recorder->walker.memos, frame, &pick);

	if (UNLIKELY(stack == NULL || stack->probe != action->record ||
		     recorder->until_chores <= 0))
		return count_unusual_call(recorder, action, at_entry, stack, pick);
	count_call(recorder, stack->counters);
	recorder_unlock(recorder);
	return false;
}

/* Reading the clock is much of an entry's cost, so routine ones are measured only now and then. */
ALWAYS_INLINE void discount_routine_entry(struct call_clock *clock, uint64_t ticks)
{
	const uint32_t usual = clock->routine_cost / ROUTINE_WINDOW;

	if (LIKELY(++clock->routine_entries % ROUTINE_SPACING != 0 && usual != 0)) {
		clock->overhead += usual + tick_clock.inner_cost - tick_clock.reading_cost;
		return;
	}
	const uint64_t cost = calls_discount_entry(clock, ticks);
	/* An interrupt is not part of the routine. */
	const uint32_t sample =
		(uint32_t)MIN_OF(cost, 4 * (usual != 0 ? usual : tick_clock.reading_cost + 64));

	clock->routine_cost += usual != 0 ? sample - usual : sample * ROUTINE_WINDOW;
}

/* The call's site, if the function of `caller` makes it; else 0. */
ALWAYS_INLINE profile_ref site_in(const struct open_call *caller, const struct stack_walker *walker,
				  struct short_frame frame)
{
	struct stack_span span = {(uintptr_t)frame.slot, walker->memory.high, true};
	const struct site *site = sites_known(SITES_RETURNED_TO, *frame.slot);

	return LIKELY(site != NULL && site->ref > SITE_UNRECORDED &&
		      stack_memory_known(&walker->memory, (uintptr_t)frame.slot) &&
		      shortcut_follow(site->shortcut, &span, &frame) &&
		      frame.slot == caller->mark.slot && *frame.slot == caller->mark.value &&
		      caller->depth + 1U < walker->depth)
		       ? site->ref
		       : 0;
}

/* Counts the call, and starts its timing. */
ALWAYS_INLINE void open_routine_call(struct recorder *recorder, struct open_call *call,
				     profile_ref counters, uint64_t ticks)
{
	call->timing =
		calls_start_timing(recorder, call->action, count_call(recorder, counters), ticks);
	open_calls_commit(recorder);
}

/* For a call whose stack is new, or that has more to do. False if the profile has no room. */
NOINLINE static bool open_unusual_call(struct recorder *recorder, struct open_call *call,
				       profile_ref site, const struct registers *at_entry,
				       uint64_t ticks)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_TIMES, .probe = call->action->record};

	call->place = tree_child(&recorder->tree, call[-1].place, site);

	const profile_ref counters = tree_counters(&recorder->tree, call->place, leaf);

	if (UNLIKELY(counters == 0)) {
		recorder_unlock(recorder);
		return false;
	}
	*(uintptr_t *)call->mark.slot = call->mark.value;
	open_routine_call(recorder, call, counters, ticks);
	if (UNLIKELY(recorder->walker.checks_itself))
		stack_check(&recorder->walker, &recorder->tree, call->place, at_entry);
	if (recorder->until_chores < 0)
		chores_do(recorder);
	(void)calls_discount_entry(&recorder->clock, ticks);
	recorder_unlock(recorder);
	return true;
}

/*
 * Routine here is a call made by the function of the newest open call, as nearly all are under
 * --calls. While that call runs nothing above it can change, so the stack needs no walk.
 */
bool dispatch_timed(struct registers *at_entry, const struct target *target)
{
	const struct action *action = LOAD(target->actions);
	struct recorder *recorder = recorder_at_hand();
	uintptr_t *slot = (uintptr_t *)at_entry->value[CPU_SP];

	if (UNLIKELY(recorder == NULL || action == NULL || LOAD(run.paused) != 0))
		return dispatch_enter(at_entry, target);
	const uint64_t ticks = clock_ticks();

	recorder_lock(recorder, slot);

	struct open_call *call = &recorder->open_calls[recorder->open_count];
	const uintptr_t thunk = thunk_known(*slot);
	const profile_ref site =
		LIKELY(recorder->open_count != 0 &&
		       recorder->open_count < recorder->open_capacity &&
		       action->index < recorder->action_capacity && thunk != 0 &&
		       !recorder->has_left_calls)
			? site_in(call - 1, &recorder->walker, frame_at_entry(at_entry))
			: 0;

	if (UNLIKELY(site == 0))
		return dispatch_locked(at_entry, action, recorder, ticks);
	call->mark = (struct call_mark){slot, thunk};
	call->action = action;
	call->depth = (uint16_t)(call[-1].depth + 1);
	call->ends_plainly = true;
	call->place = tree_follow(&recorder->tree, call[-1].place, site);

	const profile_ref counters = tree_follow(&recorder->tree, call->place,
						 leaf_key((struct leaf){.probe = action->record}));

	if (UNLIKELY(counters == 0 || recorder->until_chores <= 0 ||
		     recorder->walker.checks_itself))
		return open_unusual_call(recorder, call, site, at_entry, ticks) ||
		       dispatch_enter(at_entry, target);
	*slot = thunk;
	open_routine_call(recorder, call, counters, ticks);
	discount_routine_entry(&recorder->clock, ticks);
	recorder_unlock(recorder);
	return true;
}

void dispatch_return(const uintptr_t *slot, uintptr_t bp, uintptr_t returned)
{
	const uint64_t ticks = run.is_timed ? clock_ticks() : 0;
	struct recorder *recorder = recorder_at_hand();

	if (LIKELY(recorder != NULL)) {
		recorder_lock(recorder, slot);

		const size_t count = recorder->open_count;
		const struct open_call *call = &recorder->open_calls[count - (count != 0)];

		if (LIKELY(count != 0 && call->ends_plainly && call->mark.slot == slot &&
			   call->mark.value == thunk_return_point(*slot))) {
			recorder->open_count = count - 1;
			recorder->actions[call->action->index].running--;
			calls_add_time(call->timing.counters,
				       calls_measure(&recorder->clock, &call->timing, ticks),
				       (struct weight){1, 1});
			recorder->clock.overhead += tick_clock.outer_cost;
			recorder_unlock(recorder);
			return;
		}
		recorder_unlock(recorder);
	}
	dispatch_any_return(slot, bp, returned, ticks);
}
