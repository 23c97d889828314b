/*
 * One function runs on into another, which starts within its first five bytes.
 * refusable: jump target_outer
 */
#include "assembly.h"

FUNCTION(target_outer, "add $1, %ecx");
FUNCTION(target_inner, "lea 10(" CX "), %eax; nop; nop; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target_outer(i, 0) == i + 11 && target_inner(i, 0) == i + 10);
	expect_calls("target_outer", TIMES);
	expect_calls("target_inner", 2 * TIMES);
}
