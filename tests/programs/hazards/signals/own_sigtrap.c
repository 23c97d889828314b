/* The program has its own SIGTRAP handler, and gets its own traps and no others. */
#include "handlers.h"
#include "target.h"

static volatile int traps, last_code;

OPAQUE void handler(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGTRAP && is_blocked(SIGTRAP) && is_blocked(SIGUSR1));
	traps++;
	last_code = info->si_code;
	caller(1);
}

int main(void)
{
	handle(SIGTRAP, handler, SA_SIGINFO, only_signal(SIGUSR1));
	for (int i = 0; i < TIMES; i++) {
		caller(1);
		__asm__ volatile("int3");
		CHECK(last_code == SI_KERNEL);
		raise(SIGTRAP);
		CHECK(last_code == SI_TKILL);
		kill(getpid(), SIGTRAP);
		CHECK(last_code == SI_USER && !is_blocked(SIGUSR1));
	}
	CHECK(traps == 3 * TIMES);
	expect_stack("main;caller;target", TIMES);
	expect_stack("main;*handler;caller;target", traps);
}
