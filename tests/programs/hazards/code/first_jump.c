/* The first instruction is a short or a near jump, to the function itself or to another. */
#include "assembly.h"

FUNCTION(target_short, "jmp 1f; ud2; ud2; 1: lea 1(" CX "), " AX "; ret");
FUNCTION(target_near, "{disp32} jmp elsewhere");
FUNCTION(elsewhere, "lea 2(" CX "), " AX "; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target_short(i, 0) == i + 1 && target_near(i, 0) == i + 2);
	expect_from_main(target_short, TIMES);
	expect_from_main(target_near, TIMES);
}
