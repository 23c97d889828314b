/* Counts and times the calls of --func and --calls. Hit path. */
#pragma once

#include "hit/clock.h"
#include "hit/open_calls.h"

/* Counts a hit that gets no stack. */
ALWAYS_INLINE void calls_count_stackless(struct recorder *recorder, const struct action *action)
{
	struct profile_calls *counters = recorder_stackless(recorder, action);

	if (LIKELY(counters != NULL))
		counter_add(&counters->count, 1);
	else
		action_tally(action->record, ABSENT_NO_ROOM, 0);
}

/* Counts a call. Returns its counters under its stack, or NULL if it has none. */
ALWAYS_INLINE struct profile_calls *calls_count(struct entry *entry, const struct action *action)
{
	struct recorder *recorder = entry->recorder;
	const bool is_sampled = sampling_is_on(action->sampling);

	recorder->calls++;
	recorder->until_chores--;
	if (!action->takes_stack || UNLIKELY(is_sampled)) {
		calls_count_stackless(recorder, action);
		if (!is_sampled || !sampling_takes(action->sampling, &recorder->random, 0))
			return NULL;
	}
	const struct leaf leaf = {
		.type = action->is_timed ? PROFILE_CHUNK_TIMES : PROFILE_CHUNK_CALLS,
		.probe = action->record,
	};
	const profile_ref ref = stack_counters(entry_stack(entry), &recorder->tree, leaf);

	if (UNLIKELY(ref == 0)) {
		if (!is_sampled)
			action_tally(action->record, ABSENT_NO_ROOM, 0);
		return NULL;
	}
	struct profile_calls *counters = recorder_item(recorder, ref);

	counter_add(&counters->count, sampling_weight(action->sampling, 0).count);
	return counters;
}

/* The recorder must have its share of the action. */
ALWAYS_INLINE struct open_timing calls_start_timing(const struct entry *entry,
						    const struct action *action,
						    struct profile_calls *counters)
{
	struct recorder *recorder = entry->recorder;

	return (struct open_timing){
		.counters = (struct profile_times *)counters,
		.start = entry->ticks - recorder->clock.overhead,
		.children_before = recorder->clock.children,
		.is_outermost = recorder->actions[action->index].running++ == 0,
	};
}

/* `action` may be a passing copy of `lasting`, with fields that the compiler knows. */
ALWAYS_INLINE void calls_begin_timed(struct entry *entry, const struct action *lasting,
				     const struct action *action)
{
	/* First, so that the walk remembers the return address that later walks will find. */
	struct open_call *call = open_calls_reserve(entry, lasting);
	if (LIKELY(action->takes_stack && !sampling_is_on(action->sampling)))
		entry_follow_open_call(entry, action->record);

	struct profile_calls *counters = calls_count(entry, action);

	if (UNLIKELY(call == NULL || recorder_action(entry->recorder, action) == NULL))
		return;
	if (LIKELY(counters != NULL)) {
		call->stack.place = entry->stack->place;
		call->stack.depth = entry->stack->depth;
	}
	call->timing = calls_start_timing(entry, action, counters);
	open_calls_commit(entry->recorder);
}

#define ROUTINE_WINDOW 16U

/*
 * Takes the cost of an entry that began at `ticks` out of the times. Reading the clock is a large
 * part of that cost, so routine entries are measured only now and then.
 */
ALWAYS_INLINE void calls_discount_entry(struct call_clock *clock, uint64_t ticks, bool was_routine)
{
	const uint32_t usual = clock->routine_cost / ROUTINE_WINDOW;

	if (was_routine && ++clock->routine_entries % ROUTINE_WINDOW != 0 && usual != 0) {
		clock->overhead += usual + tick_clock.inner_cost - tick_clock.reading_cost;
		return;
	}
	const uint64_t cost = clock_ticks() - ticks;
	/* An interrupt is not part of the routine. */
	const uint32_t sample =
		(uint32_t)MIN_OF(cost, 4 * (usual != 0 ? usual : tick_clock.reading_cost + 64));

	clock->overhead += cost + tick_clock.inner_cost;
	if (was_routine)
		clock->routine_cost += usual != 0 ? sample - usual : sample * ROUTINE_WINDOW;
}

struct duration {
	uint64_t total_ns, self_ns;
	bool is_outermost;
};

/* Adds one call that stands for `weight.count`, with `weight.bytes` as the plain factor. */
ALWAYS_INLINE void calls_add_time(struct profile_times *times, struct duration duration,
				  struct weight weight)
{
	if (times->timed == 0 || duration.total_ns < times->min_ns)
		times->min_ns = duration.total_ns;
	times->max_ns = MAX_OF(times->max_ns, duration.total_ns);
	counter_add(&times->total_ns, duration.total_ns * weight.bytes);
	counter_add(&times->self_ns, duration.self_ns * weight.bytes);
	if (duration.is_outermost)
		counter_add(&times->outermost_ns, duration.total_ns * weight.bytes);
	counter_add(&times->timed, weight.count);
}

ALWAYS_INLINE uint64_t at_least_zero(uint64_t difference)
{
	return (int64_t)difference > 0 ? difference : 0;
}

/* The duration of a call that ends at `ticks`. It then counts among its caller's children. */
ALWAYS_INLINE struct duration calls_measure(struct call_clock *clock,
					    const struct open_timing *timing, uint64_t ticks)
{
	const uint64_t total = at_least_zero(ticks - clock->overhead - timing->start);
	const uint64_t self = at_least_zero(total - (clock->children - timing->children_before));

	clock->children = timing->children_before + total;
	return (struct duration){clock_to_ns(total), clock_to_ns(self), timing->is_outermost};
}

ALWAYS_INLINE void calls_end_timed(struct recorder *recorder, const struct action *action,
				   const struct open_timing *timing, uint64_t ticks)
{
	const struct duration duration = calls_measure(&recorder->clock, timing, ticks);
	struct action_share *share = &recorder->actions[action->index];

	share->running--;
	if (timing->counters != NULL)
		calls_add_time(timing->counters, duration, sampling_weight(action->sampling, 1));
	if (share->stackless != NULL)
		calls_add_time((struct profile_times *)share->stackless, duration,
			       (struct weight){1, 1});
}
