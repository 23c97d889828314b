/*
 * The function holds data that decodes as nothing.
 * refusable: jump target
 */
#include "assembly.h"

FUNCTION(target, "mov %ecx, %eax; add $1, %eax; jmp 1f; .byte 0xff, 0xff, 0x0f, 0x04; 1: ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(target(i, 0) == i + 1);
	expect_from_main(target, TIMES);
}
