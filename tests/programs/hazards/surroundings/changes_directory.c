/*
 * The program changes directory, and starts another from there.
 * trapprof: --func=target
 */
#include "target.h"

int main(int argc, char **argv)
{
	CHECK(chdir("/") == 0);
	call_from_many_stacks(12);
	expect_own_count();
	if (argc == 1)
		CHECK(execl(argv[0], argv[0], "again", NULL) == 0);
}
