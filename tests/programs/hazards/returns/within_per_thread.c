/*
 * --within is a window of one thread and one fiber, and it nests.
 * trapprof: --func=target --within=window
 */
#include "fibers.h"
#include "target.h"

static ucontext_t scheduler, fiber;

static void *outsider(void *unused)
{
	caller(7);
	return NULL;
}

OPAQUE void window(int depth)
{
	if (depth > 0) {
		window(depth - 1);
	} else {
		run_threads(2, outsider);
		swapcontext(&fiber, &scheduler);
	}
	caller(TIMES);
}

static void fiber_main(void)
{
	window(2);
	caller(7);
}

int main(void)
{
	make_fiber(&fiber, fiber_main, &scheduler);
	swapcontext(&scheduler, &fiber);
	caller(7);
	swapcontext(&scheduler, &fiber);
	expect_calls("target", 3 * TIMES);
}
