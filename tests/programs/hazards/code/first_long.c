/* The first instruction is longer than a jump. */
#include "assembly.h"

FUNCTION(target, "{disp32} movl $0x12345678, 0(" CX "); mov (" CX "), %eax; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		int cell = 0;

		CHECK(target((long)&cell, 0) == 0x12345678 && cell == 0x12345678);
	}
	expect_from_main(target, TIMES);
}
