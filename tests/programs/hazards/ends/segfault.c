/*
 * The profile has every hit after a crash in the probed function's first instructions.
 * status: SIGSEGV
 * may-lose: untimed=1
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	expect_stack("main;caller;target", own_count);
	expect_stack("main;target", 1);
	target(NULL);
}
