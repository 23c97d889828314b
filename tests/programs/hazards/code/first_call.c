/* The first instruction is a call, whose callee must see the original return address. */
#include "assembly.h"

FUNCTION(target, "call target_callee; ret");
FUNCTION(target_outer, "nop; call whence; ret");
FUNCTION(whence, "mov (" SP "), " AX "; ret");
FUNCTION(target_callee, "lea 7(" CX "), " AX "; nop; nop; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		CHECK(target(i, 0) == i + 7);
		CHECK(target_outer(0, 0) == (long)target_outer + 6);
	}
	expect_from_main(target, TIMES);
	expect_from_main(target_outer, TIMES);
	expect_stack("main;target;target_callee", TIMES);
}
