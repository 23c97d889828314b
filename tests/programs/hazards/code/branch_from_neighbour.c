/*
 * Other functions, near and far, jump past the first instruction, as libc does into memcpy.
 * refusable: jump target*
 */
#include "assembly.h"

FUNCTION(beside, "mov $100, %eax; jmp .Lpast_a");
FUNCTION(target_a, "xor %eax, %eax; .Lpast_a: add %ecx, %eax; add %edx, %eax; ret");
FUNCTION(target_b, "xor %eax, %eax; .Lpast_b: add %ecx, %eax; add %edx, %eax; ret");
ASSEMBLY(".fill 9000, 1, 0xcc");
FUNCTION(distant, "mov $200, %eax; test %eax, %eax; jnz .Lpast_b; ud2");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		CHECK(target_a(i, 1) == i + 1 && beside(i, 1) == i + 101);
		CHECK(target_b(i, 1) == i + 1 && distant(i, 1) == i + 201);
	}
	expect_from_main(target_a, TIMES);
	expect_from_main(target_b, TIMES);
}
