/*
 * The function starts with the program's own breakpoint.
 * refusable: * target
 */
#include "assembly.h"

FUNCTION(target, "int3; lea 1(" CX "), %eax; nop; ret");

static volatile int traps;

static void handler(int number)
{
	traps++;
}

int main(void)
{
	signal(SIGTRAP, handler);
	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, 0) == i + 1);
	CHECK(traps == TIMES);
	expect_from_main(target, TIMES);
}
