/*
 * The executable is not position-independent, and lies far from every library.
 * cflags: -no-pie -fno-pie
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	for (int i = 0; i < 64; i++)
		CHECK(sbrk(1 << 20) != (void *)-1);
	expect_own_count();
	expect_stack("main;caller;target", TIMES);
}
