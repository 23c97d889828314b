/*
 * A handler unwinds its own stack, as a crash reporter does, wherever in a hit it lands.
 */
#include "handlers.h"
#include "target.h"

#include <execinfo.h>

static volatile int ticks;

static void handler(int number)
{
	void *frames[64];

	CHECK(backtrace(frames, COUNT_OF(frames)) >= 2);
	if (++ticks < 1000)
		alarm_in(30);
}

int main(void)
{
	void *frame;

	/* The first call loads the unwinder, which a handler must not do. */
	backtrace(&frame, 1);
	signal(SIGALRM, handler);
	alarm_in(30);
	while (ticks < 1000)
		caller(1);
	expect_own_count();
}
