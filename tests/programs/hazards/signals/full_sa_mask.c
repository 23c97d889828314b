/* A handler runs with every signal blocked. Its stack crosses the signal frame. */
#include "handlers.h"
#include "target.h"

OPAQUE void handler(int number)
{
	CHECK(is_blocked(SIGTRAP));
	caller(1);
}

OPAQUE void interrupted(int number)
{
	raise(number);
}

int main(void)
{
	/* On i386 these two get different kinds of signal frame. */
	handle(SIGUSR1, handler, 0, every_signal());
	handle(SIGUSR2, handler, SA_SIGINFO, every_signal());
	for (int i = 0; i < TIMES; i++) {
		interrupted(SIGUSR1);
		interrupted(SIGUSR2);
		CHECK(!is_blocked(SIGTRAP));
	}
	expect_own_count();
	expect_stack("main;interrupted;*;handler;caller;target", 2 * TIMES);
}
