/* A SIGTRAP that is sent while blocked waits, until it is unblocked or taken. */
#include "handlers.h"
#include "target.h"

static volatile int traps;

static void handler(int number)
{
	CHECK(number == SIGTRAP);
	traps++;
}

int main(void)
{
	sigset_t trap = only_signal(SIGTRAP), pending;

	signal(SIGTRAP, handler);
	change_mask(SIG_BLOCK, trap);
	raise(SIGTRAP);
	caller(TIMES);
	CHECK(traps == 0);
	CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGTRAP));
	change_mask(SIG_UNBLOCK, trap);
	CHECK(traps == 1);

	change_mask(SIG_BLOCK, trap);
	raise(SIGTRAP);
	CHECK(sigtimedwait(&trap, NULL, &(struct timespec){0}) == SIGTRAP);
	change_mask(SIG_UNBLOCK, trap);
	CHECK(traps == 1);
	expect_own_count();
}
