/* The first instruction branches on flags that the caller set. */
#include "assembly.h"

FUNCTION(target_short, "jl 1f; mov $0, %eax; ret; 1: mov $1, %eax; ret");
FUNCTION(target_near, "{disp32} jb 1f; mov $0, %eax; ret; 1: mov $1, %eax; ret");
FUNCTION(less, "cmp " DX ", " CX "; call target_short; ret");
FUNCTION(below, "cmp " DX ", " CX "; call target_near; ret");

int main(void)
{
	for (long i = -TIMES / 2; i < TIMES / 2; i++) {
		CHECK(less(i, i % 7) == (i < i % 7));
		CHECK(below(i, 9) == ((unsigned long)i < 9));
	}
	expect_stack("main;less;target_short", TIMES);
	expect_stack("main;below;target_near", TIMES);
}
