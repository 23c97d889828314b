/*
 * What follows a short function looks like padding, but is code with no symbol.
 * refusable: jump target
 */
#include "assembly.h"

FUNCTION(target, "mov %ecx, %eax; ret");
ASSEMBLY(".Lunnamed: nop; nop; nop; mov $9, %eax; ret");
FUNCTION(bystander, "call .Lunnamed; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, 0) == i && bystander(0, 0) == 9);
	expect_from_main(target, TIMES);
}
