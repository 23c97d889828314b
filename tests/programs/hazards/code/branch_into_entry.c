/*
 * The function loops back to its second instruction.
 * refusable: jump target
 */
#include "assembly.h"

FUNCTION(target, "xor %eax, %eax; 1: add %ecx, %eax; dec %ecx; jnz 1b; ret");

int main(void)
{
	for (int i = 1; i <= TIMES; i++)
		CHECK(target(i, 0) == i * (i + 1) / 2);
	expect_from_main(target, TIMES);
}
