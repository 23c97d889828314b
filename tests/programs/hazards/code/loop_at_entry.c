/*
 * The head of a loop is the function's entry: an iteration is not a call.
 * refusable: jump target_tight
 */
#include "assembly.h"

#define BODY "add %ecx, %edx; nop; nop; nop;"
#define RESULT "mov %edx, %eax; ret"

FUNCTION(target_short, "1:" BODY "dec %ecx; jnz 1b;" RESULT);
FUNCTION(target_near, "1:" BODY ".fill 200, 1, 0x90; dec %ecx; jnz 1b;" RESULT);
FUNCTION(target_always, "1:" BODY "dec %ecx; jz 2f; jmp 1b; 2:" RESULT);
FUNCTION(target_tight, "1: add %ecx, %edx; loop 1b;" RESULT);

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		CHECK(target_short(4, i) == i + 10 && target_near(4, i) == i + 10);
		CHECK(target_always(4, i) == i + 10 && target_tight(4, i) == i + 10);
	}
	expect_from_main(target_short, TIMES);
	expect_from_main(target_near, TIMES);
	expect_from_main(target_always, TIMES);
	expect_from_main(target_tight, TIMES);
}
