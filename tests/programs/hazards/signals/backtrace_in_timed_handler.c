/*
 * A signal handler that is itself timed unwinds its stack, through the signal's frame.
 * trapprof: --func=target* --time
 * may-lose: untimed=200
 */
#include "hazard.h"

#include <execinfo.h>
#include <signal.h>

static volatile int depth;

OPAQUE void target_handler(int number)
{
	void *frames[64];

	depth = backtrace(frames, COUNT_OF(frames));
}

int main(void)
{
	/* The first call loads the unwinder, which a handler must not do. */
	target_handler(0);
	const int plain_depth = depth;

	/* On i386 the two kinds of handler return to different trampolines. */
	for (int i = 0; i < 2 * TIMES; i++) {
		const struct sigaction action = {.sa_handler = target_handler,
						 .sa_flags = i % 2 ? SA_SIGINFO : 0};

		CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
		CHECK(depth > plain_depth);
	}
	expect_calls("target_handler", 2 * TIMES + 1);
}
