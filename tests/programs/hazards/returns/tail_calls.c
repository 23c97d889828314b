/*
 * Probed functions end by jumping to each other, more often than a stack could hold.
 * trapprof: --func=target* --time
 * may-lose: untimed
 */
#include "assembly.h"

FUNCTION(target_even, "mov $1, %eax; sub $1, %ecx; {disp32} jns target_odd; ret");
FUNCTION(target_odd, "mov $0, %eax; sub $1, %ecx; {disp32} jns target_even; ret");

int main(void)
{
	CHECK(target_even(9999, 0) == 0);
	for (int i = 0; i < TIMES; i++)
		CHECK(target_even(2, 0) == 1);
	expect_calls("target_even", 5000 + 2 * TIMES);
	expect_calls("target_odd", 5000 + TIMES);
	expect("timed", "target_even", 1, 1);
}
