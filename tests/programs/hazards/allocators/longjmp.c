/*
 * The same with longjmp, which leaves the dead frames as they were.
 * trapprof: --alloc=take --free=give
 */
#include "pool.h"

#include <setjmp.h>

static jmp_buf out;

static void refuse_large(size_t size)
{
	if (size > 64)
		longjmp(out, 1);
}

OPAQUE void deeper(void)
{
	char untouched[2048];

	used(untouched);
	take(10);
}

int main(void)
{
	inside_take = refuse_large;
	for (volatile int i = 0; i < TIMES; i++) {
		if (setjmp(out) == 0)
			take(1000);
		deeper();
	}
	expect_stack("main;deeper;take", TIMES);
	expect_total("bytes", 10 * TIMES);
}
