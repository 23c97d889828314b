/*
 * A handler jumps out of the middle of a hit. Each jump may have cut one call short, between our
 * count and the function's. Afterwards the thread records as before.
 * may-lose: untimed=500
 */
#include "handlers.h"
#include "target.h"

#include <setjmp.h>

#define JUMPS 500

static sigjmp_buf out;
static volatile int jumps;

static void handler(int number)
{
	siglongjmp(out, 1);
}

OPAQUE void afterwards(void)
{
	call_from_many_stacks(7);
}

int main(void)
{
	signal(SIGALRM, handler);
	sigsetjmp(out, 1);
	if (jumps++ < JUMPS) {
		alarm_in(20 + jumps % 40);
		for (;;)
			call_from_many_stacks(jumps % 12);
	}
	afterwards();
	expect("calls", "target", own_count, own_count + JUMPS);
	expect_stack("main;afterwards;*;caller;target", 128);
}
