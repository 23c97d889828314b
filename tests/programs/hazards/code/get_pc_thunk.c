/*
 * Position-independent i386 code finds its data by its first call's return address.
 * bits: 32
 */
#include "assembly.h"

static long count;

OPAQUE long target(void)
{
	return ++count;
}

FUNCTION(target_inline, "call 1f; 1:" PUSHED "pop %eax;" POPPED "ret");

int main(void)
{
	for (int i = 1; i <= TIMES; i++)
		CHECK(target() == i && target_inline(0, 0) == (long)target_inline + 5);
	expect_from_main(target, count);
	expect_from_main(target_inline, TIMES);
}
