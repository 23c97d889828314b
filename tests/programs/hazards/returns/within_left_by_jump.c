/*
 * --within holds after its function has left by a tail call, and ends at a longjmp.
 * cflags: -foptimize-sibling-calls
 * trapprof: --func=target --within=window
 */
#include "target.h"

#include <setjmp.h>

OPAQUE void continuation(void *out)
{
	caller(1);
	if (out != NULL)
		longjmp(out, 1);
}

OPAQUE void window(void *out)
{
	caller(1);
	continuation(out);
}

OPAQUE void deeper(int depth)
{
	volatile char frame[256];

	frame[0] = 0;
	if (depth > 0)
		deeper(depth - 1);
	caller(1 + frame[0]);
}

int main(void)
{
	jmp_buf out;

	for (volatile int i = 0; i < TIMES; i++) {
		window(NULL);
		caller(1);
		if (setjmp(out) == 0)
			window(out);
		deeper(2);
	}
	expect_calls("target", 4 * TIMES);
}
