/* A vfork child calls the function in its parent's memory, and resets its signals there. */
#include "target.h"

static volatile int traps;

static void handler(int number)
{
	traps++;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		caller(TIMES);
		return 0;
	}
	signal(SIGTRAP, handler);
	for (int i = 0; i < 3; i++) {
		pid_t child = vfork();

		if (child == 0) {
			signal(SIGTRAP, SIG_DFL);
			caller(TIMES);
			execl(argv[0], argv[0], "child", NULL);
			_exit(1);
		}
		await_success(child);
		caller(TIMES);
		raise(SIGTRAP);
	}
	CHECK(traps == 3);
	expect_stack("main;caller;target", 9 * TIMES);
}
