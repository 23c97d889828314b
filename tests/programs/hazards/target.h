/* The function that most hazards probe, with its own count of calls, and ways to reach it. */
#pragma once

#include "hazard.h"

static long own_count;

/* The counter is an argument so that i386 code does not start with a call to find it. */
OPAQUE long target(long *counter)
{
	return __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

OPAQUE void caller(long times)
{
	while (times-- > 0)
		target(&own_count);
}

OPAQUE void branch_right(int depth);

OPAQUE void branch_left(int depth)
{
	if (depth == 0) {
		caller(1);
		return;
	}
	branch_left(depth - 1);
	branch_right(depth - 1);
}

OPAQUE void branch_right(int depth)
{
	if (depth == 0) {
		caller(1);
		return;
	}
	branch_right(depth - 1);
	branch_left(depth - 1);
}

/* Calls the target from 2^depth different stacks, which makes the profile grow. */
#define call_from_many_stacks(depth) branch_left(depth)

/* Expects the calls since the last time. */
static inline void expect_own_count(void)
{
	expect_calls("target", __atomic_exchange_n(&own_count, 0, __ATOMIC_RELAXED));
}
