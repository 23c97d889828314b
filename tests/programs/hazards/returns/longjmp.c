/*
 * longjmp leaves several probed functions at once, again and again.
 * trapprof: --func=target* --time
 * may-lose: untimed=8000
 */
#include "target.h"

#include <setjmp.h>

OPAQUE void target_descend(jmp_buf out, int depth)
{
	if (depth > 0)
		target_descend(out, depth - 1);
	else if (out != NULL)
		longjmp(out, 1);
}

int main(void)
{
	jmp_buf out;

	for (volatile int i = 0; i < 2000; i++) {
		if (setjmp(out) == 0)
			target_descend(out, 3);
	}
	caller(TIMES);
	expect_calls("target_descend", 4 * 2000);
	expect_stack("main;caller;target", TIMES);
	expect("timed", "target", 1, 1);
}
