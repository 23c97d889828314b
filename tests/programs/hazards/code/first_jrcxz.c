/* The first instruction is a branch that has no long form. */
#include "assembly.h"

FUNCTION(target_jrcxz, ".byte 0xe3, 1f - . - 1; mov $5, %eax; ret; 1: mov $6, %eax; ret");
FUNCTION(target_loop, "loop 1f; mov $-1, " AX "; ret; 1: mov " CX ", " AX "; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		CHECK(target_jrcxz(i % 2, 0) == (i % 2 ? 5 : 6));
		CHECK(target_loop(i % 3 + 1, 0) == (i % 3 ? i % 3 : -1));
	}
	expect_from_main(target_jrcxz, TIMES);
	expect_from_main(target_loop, TIMES);
}
