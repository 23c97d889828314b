/* The call is its function's last instruction, so the return address lies in the next one. */
#include "target.h"

OPAQUE __attribute__((noreturn)) void finish(void)
{
	caller(TIMES);
	expect_stack("main;doomed;finish;caller;target", own_count);
	exit(0);
}

OPAQUE void doomed(void)
{
	finish();
}

int main(void)
{
	doomed();
}
