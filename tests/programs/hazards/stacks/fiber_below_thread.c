/*
 * A fiber's stack borders on its thread's, and is unmapped with a probed call still open on it.
 * trapprof: --func=target --within=window
 * trapprof: --func=target --func=window --time
 * may-lose: untimed=1
 */
#include "fibers.h"
#include "target.h"

#define THREAD_STACK (1 << 17)

static ucontext_t scheduler, fiber;

OPAQUE void window(void)
{
	caller(TIMES);
	swapcontext(&fiber, &scheduler);
}

OPAQUE void *worker(void *stack)
{
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_STACK};
	makecontext(&fiber, window, 0);
	swapcontext(&scheduler, &fiber);
	unmap_fiber(&fiber);
	caller(TIMES);
	return NULL;
}

int main(void)
{
	char *both = map_stack(FIBER_STACK + THREAD_STACK);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstack(&attributes, both + FIBER_STACK, THREAD_STACK) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, both) == 0);
	join_thread(thread);
	expect_stack("window;caller;target", TIMES);
}
