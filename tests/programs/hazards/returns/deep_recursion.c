/*
 * More timed calls are open at once than any fixed table holds.
 * trapprof: --func=target --time --depth=8
 * may-lose: cut_stacks
 */
#include "hazard.h"

OPAQUE long target(long depth)
{
	return depth == 0 ? 0 : (long)used((void *)target(depth - 1)) + 1;
}

int main(void)
{
	CHECK(target(20000) == 20000);
	expect_calls("target", 20001);
	expect("timed", "target", 1, 1);
}
