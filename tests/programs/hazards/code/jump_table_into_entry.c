/*
 * Only a table of addresses leads into the first five bytes.
 * refusable: jump target
 */
#include "assembly.h"

FUNCTION(target, "xor %eax, %eax; .Lagain: add $3, %eax; dec %ecx; jz .Ldone; jmp *(" DX ");"
		 ".Ldone: ret");
__asm__(".pushsection .data; table: .dc.a .Lagain; .popsection");
extern __attribute__((visibility("hidden"))) void *table[];

int main(void)
{
	for (int i = 1; i <= TIMES; i++)
		CHECK(target(i, (long)table) == 3 * i);
	expect_from_main(target, TIMES);
}
