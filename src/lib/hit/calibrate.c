#include "hit/calibrate.h"

#include <sys/prctl.h>

#include "arch/cpu.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/probe_state.h"

#define ROUNDS 24
#define READINGS_PER_ROUND 16
#define CALLS_PER_ROUND 256U

struct reading {
	uint64_t ticks, ns;
};

/* Ticks for one round of calls. */
struct round {
	uint64_t whole;    /* all that it took */
	uint64_t unseen;   /* what the hits' own readings did not bracket */
	uint64_t in_calls; /* the part of that which fell within the calls */
};

static bool counter_is_steady(void)
{
	int access = PR_TSC_ENABLE;

	SYS(prctl, PR_GET_TSC, &access);
	return access == PR_TSC_ENABLE && cpu_cycles_are_steady();
}

/* The tightest of a few tries, since an interrupt between the two clocks would skew the rate. */
static struct reading read_both_clocks(void)
{
	struct reading best = {0};
	uint64_t tightest = UINT64_MAX;

	for (size_t i = 0; i < 8; i++) {
		const uint64_t before = clock_ticks();
		const uint64_t ns = sys_clock_ns(CLOCK_MONOTONIC_RAW);
		const uint64_t gap = clock_ticks() - before;

		if (gap < tightest)
			best = (struct reading){before + gap / 2, ns};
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

static struct round time_round(struct thread_state *thread, const struct probe *probe)
{
	const struct call_clock before = thread->clock;
	const uint64_t start = clock_ticks();

	for (size_t i = 0; i < CALLS_PER_ROUND; i++)
		hit_call_through(probe);

	const uint64_t whole = clock_ticks() - start;

	return (struct round){whole, whole - (thread->clock.overhead - before.overhead),
			      thread->clock.children - before.children};
}

/* The quickest round of timed calls to a function that does nothing. */
static struct round time_empty_calls(struct thread_state *thread)
{
	struct profile_times unpublished = {0};
	struct action action = {
		.kind = RULE_FUNC, .index = session_next_action_index(), .is_timed = true};
	const struct probe_state state = {
		.probe = {.entry = hit_entry_general, .resume = (const void *)hit_do_nothing},
		.actions = &action,
	};
	struct round best = {.whole = UINT64_MAX};

	if (thread_action(thread, &action) == NULL)
		return (struct round){0};
	thread->actions[action.index].stackless = &unpublished.calls;
	for (size_t i = 0; i < ROUNDS; i++) {
		const struct round round = time_round(thread, &state.probe);

		if (round.whole < best.whole)
			best = round;
	}
	thread->actions[action.index].stackless = NULL;
	thread->calls -= unpublished.calls.count;
	return best;
}

uint64_t calibrate_clock(void)
{
	const uint32_t ignoring = this_thread.ignoring;
	enum drop_reason why;

	tick_clock = (struct tick_clock){.has_counter = counter_is_steady()};
	this_thread.ignoring = 0;

	const struct reading first = read_both_clocks();
	struct thread_state *thread = thread_current((struct frame_cursor){0}, &why);
	const struct round round = thread != NULL ? time_empty_calls(thread) : (struct round){0};
	const struct reading last = read_both_clocks();

	this_thread.ignoring = ignoring;
	this_thread.ready = NULL;
	tick_clock.scale = 1U << CLOCK_SCALE_BITS;
	if (tick_clock.has_counter && last.ticks > first.ticks)
		tick_clock.scale = (uint32_t)(((last.ns - first.ns) << CLOCK_SCALE_BITS) /
					      (last.ticks - first.ticks));
	tick_clock.reading_cost = cost_of_reading();
	tick_clock.inner_cost = round.in_calls / CALLS_PER_ROUND;
	tick_clock.outer_cost = at_least_zero(round.unseen - round.in_calls) / CALLS_PER_ROUND;
	return clock_to_ns(round.whole * 1000) / CALLS_PER_ROUND;
}
