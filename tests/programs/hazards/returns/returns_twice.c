/*
 * Functions that return twice, or on another stack, are counted and left to return by themselves.
 * trapprof: --time --func=*setjmp@libc --func=*longjmp@libc --func=*vfork@libc --func=*context@libc
 * refusable: leapfrog *
 * refusable: jump *
 * may-lose: untimed
 */
#include "fibers.h"

#include <setjmp.h>

static ucontext_t here, fiber;

static void fiber_main(void)
{
	swapcontext(&fiber, &here);
}

int main(void)
{
	volatile int passes = 0;
	jmp_buf again;

	if (setjmp(again) < 3)
		longjmp(again, ++passes);
	getcontext(&here);
	if (++passes < 6)
		setcontext(&here);
	make_fiber(&fiber, fiber_main, &here);
	swapcontext(&here, &fiber);
	swapcontext(&here, &fiber);

	pid_t child = vfork();

	if (child == 0)
		_exit(0);
	await_success(child);
	CHECK(passes == 6);
	expect_calls("*vfork", 1);
	expect_calls("swapcontext", 3);
}
