/* The accounting of --func and --calls: counts, and under --time durations. Hit path. */
#pragma once

#include "session/clock.h"
#include "thread/account_mode.h"
#include "thread/pending_returns.h"
#include "writer/shared_records.h"

/* With ACCOUNT_FAST, only the counters that `hit->stack` has cached will do. */
ALWAYS_INLINE profile_ref call_counters(struct hit *hit, const struct action *action,
					const enum account_mode mode)
{
	const struct leaf leaf = {.type = action_counter_type(action), .probe = action->record};

	if (mode & ACCOUNT_FAST)
		return stack_counters_fast(hit->stack, leaf);
	return stack_counters(hit_stack(hit), &hit->thread->cct, leaf);
}

ALWAYS_INLINE void calls_count_hit(struct thread_state *thread)
{
	thread->calls++;
	thread->ticker--;
}

/* For an unsampled call whose counters are known. */
ALWAYS_INLINE void calls_count(struct thread_state *thread, struct profile_calls *counters)
{
	counter_add(&counters->count, 1);
	calls_count_hit(thread);
}

/*
 * Counts a call, and returns the counters that its time goes to. NULL if it is not drawn or was
 * dropped, or if ACCOUNT_FAST declines.
 */
ALWAYS_INLINE struct profile_calls *record_call(struct hit *hit, const struct action *action,
						const enum account_mode mode)
{
	struct thread_state *thread = hit->thread;
	const bool is_sampled = mode_samples(mode, action);
	struct profile_calls *counters = NULL;

	if (!mode_takes_stack(mode, action))
		counters = record_stackless(thread, action);
	else if (UNLIKELY(is_sampled))
		(void)record_stackless(thread, action);
	if (mode_takes_stack(mode, action) &&
	    (!is_sampled || sampling_takes(action->sampling, &thread->random, 0))) {
		const profile_ref ref = call_counters(hit, action, mode);

		if (LIKELY(ref != 0)) {
			counters = thread_item(thread, ref);
			counter_add(&counters->count, mode_weight(mode, action, 0).count);
		} else if (is_sampled) {
			record_loss(PROFILE_LOST_DRAWN, 1);
		} else if (!decline_or_drop(mode, action, 0)) {
			return NULL;
		}
	}
	calls_count_hit(thread);
	return counters;
}

/*
 * The thread's time at `ticks`, less the library's overhead. That is an estimate; where too much
 * was subtracted, the excess is taken back, so that a call lasts at least as long as its children.
 */
ALWAYS_INLINE uint64_t calls_clock_at(struct call_clock *clock, uint64_t ticks)
{
	const uint64_t estimate = ticks - clock->overhead;

	clock->latest = (int64_t)(estimate - clock->latest) > 0 ? estimate : clock->latest;
	clock->overhead = ticks - clock->latest;
	return clock->latest;
}

/* thread_action must have succeeded for the action. `cost` is that of the entry that was taken. */
ALWAYS_INLINE struct pending_timing calls_start_timing(struct thread_state *thread,
						       const struct action *action,
						       struct profile_calls *counters,
						       uint64_t ticks, struct call_cost cost)
{
	return (struct pending_timing){
		.counters = (struct profile_times *)counters,
		.start = calls_clock_at(&thread->clock, ticks),
		.children_before = thread->clock.children,
		.outer_cost = (uint32_t)cost.outer,
		.is_outermost = thread->actions[action->index].running++ == 0,
	};
}

ALWAYS_INLINE void calls_begin_timed(struct hit *hit, const struct action *action,
				     struct call_cost cost)
{
	const bool was_diverted = hit->is_diverted;
	/* Divert first: the walk must cache the thunk, since that is what later walks will find. */
	struct pending_return *call = pending_reserve(hit, action);
	const bool is_first_at_slot = call != NULL && hit->is_diverted && !was_diverted;
	struct profile_calls *counters = record_call(hit, action, ACCOUNT_SLOW);

	if (UNLIKELY(call == NULL || thread_action(hit->thread, action) == NULL))
		return;
	if (hit->stack != NULL) {
		call->node = hit->stack->node;
		call->depth = hit->stack->depth;
	}
	if (is_first_at_slot && counters != NULL && !sampling_is_on(action->sampling))
		call->path = RETURN_TIMED;
	call->timing = calls_start_timing(hit->thread, action, counters, hit->ticks, cost);
	pending_commit(hit->thread);
}

/* Takes the cost of an entry that began at `ticks` out of the times. */
ALWAYS_INLINE void calls_discount_entry(struct call_clock *clock, uint64_t ticks,
					struct call_cost unmeasured)
{
	clock->overhead += clock_ticks() - ticks + unmeasured.inner;
}

struct duration {
	uint64_t total_ns, self_ns;
	bool is_outermost;
};

/* Under sampling, one call stands for `weight.bytes` calls, or `weight.count` in fixed point. */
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
	const uint64_t total = calls_clock_at(clock, ticks) - timing->start;
	/* Another fiber's calls may have returned meanwhile, and then this is no more than a guess.
	 */
	const uint64_t children = at_least_zero(clock->children - timing->children_before);

	clock->overhead += timing->outer_cost;
	clock->children = timing->children_before + total;
	return (struct duration){clock_to_ns(total), clock_to_ns(at_least_zero(total - children)),
				 timing->is_outermost};
}

/* Adds the time of a call that record_call has counted. ACCOUNT_FAST needs it to have counters. */
ALWAYS_INLINE void record_return(struct thread_state *thread, const struct action *action,
				 const struct pending_timing *timing, uint64_t ticks,
				 const enum account_mode mode)
{
	const struct duration duration = calls_measure(&thread->clock, timing, ticks);
	struct action_local *local = &thread->actions[action->index];

	local->running--;
	if ((mode & ACCOUNT_FAST) || timing->counters != NULL) {
		const struct profile_calls *counters = &timing->counters->calls;
		/* A histogram for every stack of every function would dwarf the rest of the
		 * profile. */
		const void *owner = action->kind == RULE_CALLS ? (const void *)action : counters;

		calls_add_time(timing->counters, duration, mode_weight(mode, action, 1));
		latency_add(&thread->latency,
			    (struct timed_call){owner, counters, duration.total_ns});
	}
	if (mode_samples(mode, action) && local->stackless != NULL) {
		calls_add_time((struct profile_times *)local->stackless, duration,
			       (struct weight){1, 1});
		latency_add_slow(&thread->latency, local->stackless, local->stackless,
				 duration.total_ns);
	}
}
