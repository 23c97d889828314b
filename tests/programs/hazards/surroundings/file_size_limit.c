/*
 * No file may grow. That gives counted drops at worst, and no SIGXFSZ.
 * trapprof: --func=target
 * may-lose: dropped
 */
#include "target.h"

#include <sys/resource.h>

int main(void)
{
	CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
	call_from_many_stacks(15);
	expect_own_count();
}
