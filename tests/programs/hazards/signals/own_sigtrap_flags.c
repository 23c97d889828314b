/*
 * The program's SIGTRAP handler runs on its alternate stack, once; the next trap ends the program.
 * status: SIGTRAP
 */
#include "handlers.h"
#include "target.h"

static void handler(int number)
{
	stack_t stack;

	CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
	CHECK(!is_blocked(SIGTRAP));
	CHECK(write(STDOUT_FILENO, "trapped\n", 8) == 8);
}

int main(void)
{
	use_alternate_stack(65536);
	handle(SIGTRAP, handler, SA_RESETHAND | SA_NODEFER | SA_ONSTACK, only_signal(SIGUSR1));
	__asm__ volatile("int3");
	caller(TIMES);
	expect_own_count();
	__asm__ volatile("int3");
}
