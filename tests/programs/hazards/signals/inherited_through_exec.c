/* A program starts with SIGTRAP blocked and ignored, as its parent left it. */
#include "handlers.h"
#include "target.h"

int main(int argc, char **argv)
{
	if (argc == 1) {
		signal(SIGTRAP, SIG_IGN);
		change_mask(SIG_BLOCK, only_signal(SIGTRAP));
		execl(argv[0], argv[0], "again", NULL);
	}
	caller(TIMES);
	CHECK(is_blocked(SIGTRAP) && !is_blocked(SIGSTKFLT));
	CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN);
	expect_own_count();
}
