/*
 * A function goes on in its .part and .cold pieces, which are not further calls.
 * trapprof: --func=target
 * trapprof: --func=target* --time
 */
#include "assembly.h"

#define PIECE(name, body)                                                                          \
	ASSEMBLY(".type " name ", @function;" name ": .cfi_startproc;" body "; .cfi_endproc;"      \
		 ".size " name ", . - " name)

FUNCTION(target, "cmp $1, %ecx; {disp32} je target.part.0; {disp32} ja target.cold;"
		 "xor %eax, %eax; .Lback: ret");
PIECE("target.part.0", "mov $1, %eax; ret");
PIECE("target.cold", "mov $2, %eax; jmp .Lback");

int main(void)
{
	for (int i = 0; i < 3 * TIMES; i++)
		CHECK(target(i % 3, 0) == i % 3);
	expect_calls("target*", 3 * TIMES);
}
