/*
 * A probed function forks, and returns in both processes.
 * trapprof: --func=target* --time
 */
#include "target.h"

OPAQUE pid_t target_fork(void)
{
	return fork();
}

int main(void)
{
	for (int i = 0; i < 5; i++) {
		pid_t child = target_fork();

		caller(TIMES);
		if (child == 0)
			_exit(0);
		await_success(child);
	}
	expect_calls("target_fork", 5);
	expect_stack("main;caller;target", 10 * TIMES);
}
