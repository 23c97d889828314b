/*
 * Fibers switch inside a probed function, and return from it in another order and thread.
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=8'
 * may-lose: untimed=30 dropped
 * may-warn: an allocator returned on another stack
 */
#include "fibers.h"

static ucontext_t scheduler, fibers[3];
static long running, finished;

OPAQUE long target(long number)
{
	swapcontext(&fibers[number], &scheduler);
	return 4096 + 16 * number;
}

OPAQUE void fiber_main(void)
{
	long number = running;

	for (int i = 0; i < TIMES; i++)
		CHECK(target(number) == 4096 + 16 * number);
	finished++;
}

static void *run_each(void *unused)
{
	for (running = 0; running < COUNT_OF(fibers); running++)
		swapcontext(&scheduler, &fibers[running]);
	return NULL;
}

int main(void)
{
	for (size_t i = 0; i < COUNT_OF(fibers); i++)
		make_fiber(&fibers[i], fiber_main, &scheduler);
	for (int round = 0; round <= TIMES; round++) {
		if (round % 10 == 5)
			join_thread(start_thread(run_each, NULL));
		else
			run_each(NULL);
	}
	CHECK(finished == COUNT_OF(fibers));
	expect_calls("target", COUNT_OF(fibers) * TIMES);
}
