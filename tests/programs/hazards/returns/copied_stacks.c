/*
 * Coroutines share one stack and are copied off it and back, as in greenlet and Ruby's callcc.
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=8'
 * may-lose: untimed dropped
 * may-warn: an allocator returned on another stack
 */
#include "fibers.h"

static ucontext_t scheduler, fibers[2];
static char shared[FIBER_STACK], saved[2][FIBER_STACK];

OPAQUE long target(long number)
{
	swapcontext(&fibers[number], &scheduler);
	return 4096 + 16 * number;
}

OPAQUE void first(void)
{
	for (;;)
		CHECK(target(0) == 4096);
}

OPAQUE void second(void)
{
	for (;;)
		CHECK(target(1) == 4112);
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){.ss_sp = shared, .ss_size = sizeof(shared)};
		makecontext(&fibers[i], i == 0 ? first : second, 0);
		memcpy(saved[i], shared, sizeof(shared));
	}
	for (int i = 0; i < TIMES; i++) {
		memcpy(shared, saved[i % 2], sizeof(shared));
		swapcontext(&scheduler, &fibers[i % 2]);
		memcpy(saved[i % 2], shared, sizeof(shared));
	}
	expect("calls", "target", TIMES - 2, TIMES);
}
