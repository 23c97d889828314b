/* Frames that realign the stack have unwind rules that are expressions. */
#include "target.h"

#include <alloca.h>

OPAQUE void realigned(int size, long a, long b, long c, long d, long e, long on_stack)
{
	_Alignas(256) char aligned[256];

	used(aligned);
	used(alloca(size));
	caller(on_stack);
}

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		realigned(i * 24, 0, 0, 0, 0, 0, 1);
	expect_stack("main;realigned;caller;target", own_count);
}
