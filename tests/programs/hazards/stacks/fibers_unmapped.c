/* Fibers are abandoned, and their stacks unmapped, between hits. */
#include "fibers.h"
#include "target.h"

static ucontext_t scheduler, fiber;

OPAQUE void fiber_main(void)
{
	caller(2);
	swapcontext(&fiber, &scheduler);
}

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		make_fiber(&fiber, fiber_main, NULL);
		swapcontext(&scheduler, &fiber);
		unmap_fiber(&fiber);
		caller(1);
	}
	expect_stack("fiber_main;caller;target", 2 * TIMES);
	expect_stack("main;caller;target", TIMES);
}
