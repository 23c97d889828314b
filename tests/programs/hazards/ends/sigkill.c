/*
 * The profile has every hit after SIGKILL.
 * status: SIGKILL
 */
#include "target.h"

int main(void)
{
	call_from_many_stacks(8);
	expect_stack("main;*;caller;target", own_count);
	raise(SIGKILL);
}
