/* Counts and times the calls of --func and --calls. Hit path. */
#pragma once

#include "session/clock.h"
#include "thread/pending_returns.h"

/* Counts a hit that gets no stack. Returns its counters, or NULL if there is no room for them. */
ALWAYS_INLINE struct profile_calls *calls_count_stackless(struct thread_state *thread,
							  const struct action *action)
{
	struct profile_calls *counters = thread_stackless(thread, action);

	if (LIKELY(counters != NULL))
		counter_add(&counters->count, 1);
	else
		count_dropped(action->record, DROP_NO_ROOM, 0);
	return counters;
}

/* Counts a call. Returns its counters, or NULL if it is not sampled or there is no room. */
ALWAYS_INLINE struct profile_calls *calls_count(struct hit *hit, const struct action *action)
{
	struct thread_state *thread = hit->thread;
	const bool is_sampled = sampling_is_on(action->sampling);

	thread->calls++;
	thread->ticker--;
	if (!action->takes_stack || UNLIKELY(is_sampled)) {
		struct profile_calls *stackless = calls_count_stackless(thread, action);

		if (!is_sampled)
			return stackless;
		if (!sampling_takes(action->sampling, &thread->random, 0))
			return NULL;
	}
	const struct leaf leaf = {
		.type = action->is_timed ? PROFILE_CHUNK_TIMES : PROFILE_CHUNK_CALLS,
		.probe = action->record,
	};
	const profile_ref ref = stack_counters(hit_stack(hit), &thread->cct, leaf);

	if (UNLIKELY(ref == 0)) {
		if (!is_sampled)
			count_dropped(action->record, DROP_NO_ROOM, 0);
		return NULL;
	}
	struct profile_calls *counters = thread_item(thread, ref);

	counter_add(&counters->count, sampling_weight(action->sampling, 0).count);
	return counters;
}

/* The recorder must have its share of the action. */
ALWAYS_INLINE struct pending_timing calls_start_timing(struct thread_state *thread,
						       const struct action *action,
						       struct profile_calls *counters,
						       uint64_t ticks)
{
	return (struct pending_timing){
		.counters = (struct profile_times *)counters,
		.start = ticks - thread->clock.overhead,
		.children_before = thread->clock.children,
		.is_outermost = thread->actions[action->index].running++ == 0,
	};
}

ALWAYS_INLINE void calls_begin_timed(struct hit *hit, const struct action *action)
{
	const bool was_diverted = hit->is_diverted;
	/* First, so that the walk remembers the return address that later walks will find. */
	struct pending_return *call = pending_reserve(hit, action);
	const bool is_first_at_slot = call != NULL && hit->is_diverted && !was_diverted;
	struct profile_calls *counters = calls_count(hit, action);

	if (UNLIKELY(call == NULL || thread_action(hit->thread, action) == NULL))
		return;
	if (hit->stack != NULL) {
		call->node = hit->stack->node;
		call->depth = hit->stack->depth;
	}
	call->returns_fast =
		is_first_at_slot && counters != NULL && !sampling_is_on(action->sampling);
	call->timing = calls_start_timing(hit->thread, action, counters, hit->ticks);
	pending_commit(hit->thread);
}

/* Takes the cost of an entry that began at `ticks` out of the times, and returns that cost. */
ALWAYS_INLINE uint64_t calls_discount_entry(struct call_clock *clock, uint64_t ticks)
{
	const uint64_t cost = clock_ticks() - ticks;

	clock->overhead += cost + tick_clock.inner_cost;
	return cost;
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
					    const struct pending_timing *timing, uint64_t ticks)
{
	const uint64_t total = at_least_zero(ticks - clock->overhead - timing->start);
	const uint64_t self = at_least_zero(total - (clock->children - timing->children_before));

	clock->children = timing->children_before + total;
	return (struct duration){clock_to_ns(total), clock_to_ns(self), timing->is_outermost};
}

ALWAYS_INLINE void calls_end_timed(struct thread_state *thread, const struct action *action,
				   const struct pending_timing *timing, uint64_t ticks)
{
	const struct duration duration = calls_measure(&thread->clock, timing, ticks);
	struct action_local *local = &thread->actions[action->index];

	local->running--;
	if (timing->counters != NULL)
		calls_add_time(timing->counters, duration, sampling_weight(action->sampling, 1));
	if (sampling_is_on(action->sampling) && local->stackless != NULL)
		calls_add_time((struct profile_times *)local->stackless, duration,
			       (struct weight){1, 1});
}
