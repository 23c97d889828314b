/*
 * Coroutines that are copied off one stack and back wait in the same function, at the same depth.
 * Only its callers tell them apart.
 * trapprof: --func=target --func=work --time
 * trapprof: --func=target --func=work --func=common --func=first --func=second --time
 * may-lose: untimed
 */
#include "fibers.h"
#include "target.h"

static ucontext_t scheduler, fibers[2];
static char saved[2][FIBER_STACK];

OPAQUE void work(int number)
{
	for (;;) {
		for (int i = 0; i <= number; i++)
			target(&own_count);
		swapcontext(&fibers[number], &scheduler);
	}
}

OPAQUE void common(int number)
{
	work(number);
}

OPAQUE void first(void)
{
	common(0);
}

OPAQUE void second(void)
{
	common(1);
}

int main(void)
{
	/* The thread's own stack, where an open call's place is believed. */
	char own[FIBER_STACK];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){.ss_sp = own, .ss_size = sizeof(own)};
		makecontext(&fibers[i], i == 0 ? first : second, 0);
		memcpy(saved[i], own, sizeof(own));
	}
	for (int i = 0; i < 2 * TIMES; i++) {
		memcpy(own, saved[i % 2], sizeof(own));
		swapcontext(&scheduler, &fibers[i % 2]);
		memcpy(saved[i % 2], own, sizeof(own));
	}
	expect_stack("first;common;work;target", TIMES);
	expect_stack("second;common;work;target", 2 * TIMES);
}
