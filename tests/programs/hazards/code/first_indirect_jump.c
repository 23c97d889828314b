/*
 * The function is an indirect jump.
 * refusable: leapfrog target
 */
#include "assembly.h"

FUNCTION(target, "{disp32} jmp *0(" DX ")");
FUNCTION(elsewhere, "lea 2(" CX "), " AX "; ret");

int main(void)
{
	void *pointer = elsewhere;

	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, (long)&pointer) == i + 2);
	expect_from_main(target, TIMES);
}
