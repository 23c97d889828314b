/*
 * A static program cannot join the run, and is named.
 * helper: standalone -static
 * args: {standalone}
 * trapprof: --func=target
 * warning: standalone
 */
#include "target.h"

#include <spawn.h>

int main(int argc, char **argv)
{
	pid_t child;

	caller(TIMES);
	if (argc == 1)
		return 0;
	CHECK(posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) == 0);
	await_success(child);
	expect_own_count();
}
