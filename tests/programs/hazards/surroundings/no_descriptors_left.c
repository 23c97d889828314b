/*
 * The program can open nothing more.
 * trapprof: --func=target
 */
#include "target.h"

#include <sys/resource.h>

int main(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
	call_from_many_stacks(12);
	expect_stack("main;*;caller;target", own_count);
}
