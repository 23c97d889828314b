/*
 * 64- and 32-bit programs start each other, and the loader has nothing to warn of.
 * helper: wide -m64
 * helper: narrow -m32
 * args: {narrow} {wide} {narrow}
 */
#include "target.h"

int main(int argc, char **argv)
{
	caller(TIMES);
	expect_stack("main;caller;target", own_count);
	printf("%zu bits\n", 8 * sizeof(long));
	fflush(stdout);
	if (argc > 1)
		CHECK(execv(argv[1], argv + 1) == 0);
}
