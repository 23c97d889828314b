/*
 * The first instruction faults and the handler jumps away, so the second never runs.
 * may-lose: untimed=100
 */
#include "assembly.h"

#include <setjmp.h>

FUNCTION(target, "{disp32} mov 0(" CX "), %eax; ret");

static sigjmp_buf away;

static void leave(int number)
{
	siglongjmp(away, 1);
}

int main(void)
{
	int cell = 42;

	signal(SIGSEGV, leave);
	for (volatile int i = 0; i < TIMES; i++) {
		if (sigsetjmp(away, 1) == 0)
			target(0, 0);
		CHECK(target((long)&cell, 0) == 42);
	}
	expect_from_main(target, 2 * TIMES);
}
