/*
 * Frames of varying size put the same function at the same stack position under different
 * callers, whose old return addresses are still on the stack.
 */
#include "target.h"

#include <alloca.h>

OPAQUE void padded(char *down_to)
{
	used(alloca((char *)__builtin_frame_address(0) - down_to));
	caller(1);
}

OPAQUE void shallow(char *down_to)
{
	padded(down_to);
}

OPAQUE void deep(char *down_to)
{
	volatile char frame[512];

	frame[0] = 0;
	shallow(down_to);
	frame[1] = frame[0];
}

int main(void)
{
	char *down_to = (char *)__builtin_frame_address(0) - 4096;

	for (int i = 0; i < TIMES; i++) {
		deep(down_to);
		shallow(down_to);
		padded(down_to);
	}
	expect_stack("main;deep;shallow;padded;caller;target", TIMES);
	expect_stack("main;shallow;padded;caller;target", TIMES);
	expect_stack("main;padded;caller;target", TIMES);
}
