#include "hit/calibrate.h"

#include <sys/prctl.h>

#include "arch/cpu.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/probe_state.h"
#include "hit/timed_sites.h"

#define ROUNDS 24
#define READINGS_PER_ROUND 16
#define CALLS_PER_ROUND 256U

struct clock_pair {
	uint64_t ticks, ns;
};

/* The ticks of one round of calls. */
struct round {
	uint64_t whole;    /* all that it took */
	uint64_t unseen;   /* what the hits did not subtract as overhead */
	uint64_t in_calls; /* the part of that which fell within the calls */
};

static bool counter_is_steady(void)
{
	int access = PR_TSC_ENABLE;

	SYS(prctl, PR_GET_TSC, &access);
	return access == PR_TSC_ENABLE && cpu_cycles_are_steady();
}

/* The tightest of a few tries, since an interrupt between the two clocks would skew the rate. */
static struct clock_pair read_both_clocks(void)
{
	struct clock_pair best = {0};
	uint64_t tightest = UINT64_MAX;

	for (size_t i = 0; i < 8; i++) {
		const uint64_t before = clock_ticks();
		const uint64_t ns = sys_clock_ns(CLOCK_MONOTONIC_RAW);
		const uint64_t gap = clock_ticks() - before;

		if (gap < tightest)
			best = (struct clock_pair){before + gap / 2, ns};
		tightest = MIN_OF(tightest, gap);
	}
	return best;
}

static uint64_t cost_of_reading(void)
{
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < ROUNDS; i++) {
		const uint64_t start = clock_ticks();

		for (size_t j = 1; j < READINGS_PER_ROUND; j++)
			(void)clock_ticks();

		const uint64_t whole = clock_ticks() - start;

		least = MIN_OF(least, whole);
	}
	return least / READINGS_PER_ROUND;
}

/* Poses as a timed call in progress, so that the calls that it makes can take dispatch_timed. */
NOINLINE static struct round time_round(struct thread_state *thread,
					const struct probe_state *state)
{
	const struct frame_cursor own = CALLERS_FRAME();
	const struct call_clock before = thread->clock;

	thread->ticker = 2 * CALLS_PER_ROUND;
	thread->pending[thread->pending_count++] = (struct pending_return){
		.mark = {own.return_slot, *own.return_slot},
		.action = state->actions,
		.node = PROFILE_ROOT_WHOLE,
	};

	const uint64_t start = clock_ticks();

	for (size_t i = 0; i < CALLS_PER_ROUND; i++)
		hit_call_through(&state->probe);

	const uint64_t whole = clock_ticks() - start;

	thread->pending_count--;
	return (struct round){whole, whole - (thread->clock.overhead - before.overhead),
			      thread->clock.children - before.children};
}

static struct round quickest_round(struct thread_state *thread, const struct probe_state *state)
{
	struct round best = {.whole = UINT64_MAX};

	for (size_t i = 0; i < ROUNDS; i++) {
		const struct round round = time_round(thread, state);

		if (round.whole < best.whole)
			best = round;
	}
	return best;
}

/* Lets dispatch_timed find the call that time_round makes. The general rounds left its entry. */
static void add_timed_site(struct thread_state *thread, const struct action *action,
			   struct profile_calls *counters)
{
	const uintptr_t thunk = thread->pending[1].mark.value;
	const uintptr_t return_address = thunk_return_address(thunk);

	timed_site_add(thread,
		       (struct timed_site){
			       .return_address = return_address,
			       .action = action,
			       .callers_node = PROFILE_ROOT_WHOLE,
			       .thunk = thunk,
			       .counters = counters,
			       .rule = frame_cache_get(PC_RETURN_ADDRESS, return_address).rule,
		       });
}

/* Times calls of a function that does nothing, by the general entry and by the fast one. */
static void time_empty_calls(struct thread_state *thread, struct round *general, struct round *fast)
{
	struct action action = {
		.kind = RULE_FUNC, .index = session_next_action_index(), .is_timed = true};
	struct probe_state state = {
		.probe = {.entry = hit_entry_general, .resume = (const void *)hit_do_nothing},
		.actions = &action,
	};
	struct profile_times unrecorded = {0};
	const uint32_t depth = thread->walker.depth;
	const uint64_t calls = thread->calls;
	const intptr_t ticker = thread->ticker;

	if (thread->pending_count != 0 || thread_action(thread, &action) == NULL ||
	    !pending_make_room(thread, &action, NULL))
		return;
	thread->actions[action.index].stackless = &unrecorded.calls;
	*fast = *general = quickest_round(thread, &state);
	state.probe.entry = entry_timed();
	if (state.probe.entry != hit_entry_general && thunks_hold(thread->pending[1].mark.value)) {
		thread->walker.depth = OPTIONS_MAX_DEPTH;
		add_timed_site(thread, &action, &unrecorded.calls);
		*fast = quickest_round(thread, &state);
		stack_walker_forget(&thread->walker);
	}
	thread->actions[action.index].stackless = NULL;
	thread->walker.depth = depth;
	thread->calls = calls;
	thread->ticker = ticker;
}

static struct call_cost cost_of(struct round round)
{
	return (struct call_cost){round.in_calls / CALLS_PER_ROUND,
				  at_least_zero(round.unseen - round.in_calls) / CALLS_PER_ROUND};
}

uint64_t calibrate_clock(void)
{
	const uint32_t ignoring = this_thread()->ignoring;
	enum drop_reason why;

	tick_clock = (struct tick_clock){.has_counter = counter_is_steady()};
	session.times_by_counter = session.is_timed && tick_clock.has_counter;
	this_thread()->ignoring = 0;

	const struct clock_pair first = read_both_clocks();
	struct thread_state *thread = thread_current((struct frame_cursor){0}, &why);
	struct round general = {0}, fast = {0};

	tick_clock.reading_cost = cost_of_reading();
	if (thread != NULL)
		time_empty_calls(thread, &general, &fast);

	const struct clock_pair last = read_both_clocks();

	this_thread()->ignoring = ignoring;
	this_thread()->ready = NULL;
	tick_clock.scale = 1U << CLOCK_SCALE_BITS;
	if (tick_clock.has_counter && last.ticks > first.ticks)
		tick_clock.scale = (uint32_t)(((last.ns - first.ns) << CLOCK_SCALE_BITS) /
					      (last.ticks - first.ticks));
	tick_clock.general = cost_of(general);
	tick_clock.fast = cost_of(fast);
	return clock_to_ns(fast.whole * 1000) / CALLS_PER_ROUND;
}
