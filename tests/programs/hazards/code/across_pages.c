/* The patched bytes lie on two pages. */
#include "assembly.h"

ASSEMBLY(".balign 4096; .fill 4094, 1, 0xcc");
FUNCTION(target, "mov %ecx, %eax; add %edx, %eax; add $1, %eax; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, 2) == i + 3);
	expect_from_main(target, TIMES);
}
