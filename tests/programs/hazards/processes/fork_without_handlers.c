/* Children come from _Fork and from the bare system call, and run alongside their parent. */
#include "target.h"

int main(void)
{
	caller(TIMES);

	pid_t first = _Fork();
	pid_t second = first == 0 ? 0 : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	call_from_many_stacks(10);
	if (second == 0)
		_exit(0);
	await_success(first);
	await_success(second);
	expect_calls("target", TIMES + 3 * 1024);
	expect_stack("main;branch_left;*;target", 3 * 1024);
}
