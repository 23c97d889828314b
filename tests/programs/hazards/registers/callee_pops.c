/*
 * The function pops its own arguments, as under stdcall.
 * bits: 32
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=arg2'
 */
#include "hazard.h"

OPAQUE __attribute__((stdcall)) long target(long a, long b, long c, long d)
{
	return a + b + c + d;
}

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, 16, 32, 64) == i + 112);
	expect_stack("main;target", TIMES);
}
