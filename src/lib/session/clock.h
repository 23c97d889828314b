/* The clock of --time: the processor's cycle counter where that is steady. Hit path. */
#pragma once

#include "os/syscall.h"

#define CLOCK_SCALE_BITS 24

/* The ticks of a timed call's entry and return that their own clock readings cannot measure. */
struct call_cost {
	uint64_t inner; /* within the call's own duration */
	uint64_t outer; /* within its caller's */
};

struct tick_clock {
	bool has_counter;               /* else a tick is a nanosecond of the system's clock */
	uint32_t scale;                 /* nanoseconds per tick, in units of 2^-CLOCK_SCALE_BITS */
	struct call_cost general, fast; /* by dispatch_enter, and by dispatch_timed */
	uint64_t reading_cost;          /* of clock_ticks */
};

extern HIDDEN struct tick_clock tick_clock;

ALWAYS_INLINE uint64_t clock_ticks(void)
{
	return LIKELY(tick_clock.has_counter) ? cpu_cycles() : sys_clock_ns(CLOCK_MONOTONIC);
}

ALWAYS_INLINE uint64_t clock_to_ns(uint64_t ticks)
{
	const uint64_t one = (uint64_t)1 << CLOCK_SCALE_BITS;

	if (LIKELY(ticks <= UINT32_MAX))
		return (ticks * tick_clock.scale + one / 2) / one;
	return ticks / one * tick_clock.scale + ticks % one * tick_clock.scale / one;
}
