/*
 * Functions of 1 to 4 bytes lie side by side.
 * refusable: jump target*
 * refusable: leapfrog target_1
 */
#include "assembly.h"

FUNCTION(target_1, "ret");
FUNCTION(target_2, "xchg %ecx, %eax; ret");
FUNCTION(target_3, "mov %edx, %eax; ret");
FUNCTION(target_4, "lea 4(" CX "), %eax; ret");
FUNCTION(bystander, "mov $9, %eax; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		target_1(0, 0);
		CHECK(target_2(i, 0) == i && target_3(0, i) == i && target_4(i, 0) == i + 4);
		CHECK(bystander(0, 0) == 9);
	}
	expect_from_main(target_1, TIMES);
	expect_from_main(target_2, TIMES);
	expect_from_main(target_3, TIMES);
	expect_from_main(target_4, TIMES);
}
