/*
 * A short indirect call comes first, so that its callee returns into the first five bytes.
 * refusable: jump target*
 * refusable: leapfrog target_register
 * refusable: leapfrog target_memory
 */
#include "assembly.h"

FUNCTION(target_register, "call *" CX "; add $1, " AX "; ret");
FUNCTION(target_memory, "call *(" CX "); add $2, " AX "; ret");
FUNCTION(target_stack, "push " CX ";" PUSHED "call *(" SP "); pop " CX ";" POPPED "ret");
FUNCTION(whence, "mov (" SP "), " AX "; ret");

int main(void)
{
	void *pointer = whence;

	for (int i = 0; i < TIMES; i++) {
		CHECK(target_register((long)whence, 0) == (long)target_register + 2 + 1);
		CHECK(target_memory((long)&pointer, 0) == (long)target_memory + 2 + 2);
		CHECK(target_stack((long)whence, 0) == (long)target_stack + 4);
	}
	expect_from_main(target_register, TIMES);
	expect_from_main(target_memory, TIMES);
	expect_from_main(target_stack, TIMES);
}
