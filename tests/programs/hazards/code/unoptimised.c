/*
 * Frame pointers everywhere, and a first instruction of one byte.
 * cflags: -O0
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	call_from_many_stacks(6);
	expect_own_count();
	expect_stack("main;caller;target", TIMES);
	expect_stack("main;branch_left;*;caller;target", 64);
}
