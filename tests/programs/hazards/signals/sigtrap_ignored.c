/*
 * An ignored SIGTRAP is lost when it is sent, but the kernel ends a program that executes one.
 * status: SIGTRAP
 */
#include "target.h"

int main(void)
{
	signal(SIGTRAP, SIG_IGN);
	raise(SIGTRAP);
	caller(TIMES);
	expect_own_count();
	CHECK(write(STDOUT_FILENO, "alive\n", 6) == 6);
	__asm__ volatile("int3");
}
