/*
 * A timer's handler calls the function, and often lands in the middle of a hit.
 */
#include "handlers.h"
#include "target.h"

static volatile int ticks;

OPAQUE void handler(int number)
{
	caller(1);
	if (++ticks < 500)
		alarm_in(50);
}

int main(void)
{
	signal(SIGALRM, handler);
	alarm_in(50);
	while (ticks < 500)
		caller(1);
	expect_stack("main;caller;target", own_count - ticks);
	expect_own_count();
}
