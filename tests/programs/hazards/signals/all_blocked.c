/* Every signal is blocked, in each of the ways that libc offers. */
#include "handlers.h"
#include "target.h"

#include <setjmp.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

OPAQUE void call_and_unblock(void)
{
	caller(TIMES);
	CHECK(is_blocked(SIGTRAP));
	change_mask(SIG_UNBLOCK, every_signal());
	CHECK(!is_blocked(SIGTRAP));
}

int main(void)
{
	sigset_t all = every_signal();
	ucontext_t here, there;
	sigjmp_buf blocked;

	sigprocmask(SIG_SETMASK, &all, NULL);
	call_and_unblock();
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	call_and_unblock();
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
	call_and_unblock();
	sigblock(~0);
	call_and_unblock();
	sighold(SIGTRAP);
	call_and_unblock();

	getcontext(&there);
	there.uc_stack = (stack_t){.ss_sp = map_stack(65536), .ss_size = 65536};
	there.uc_sigmask = all;
	there.uc_link = &here;
	makecontext(&there, call_and_unblock, 0);
	swapcontext(&here, &there);

	change_mask(SIG_SETMASK, all);
	if (sigsetjmp(blocked, 1) == 0) {
		change_mask(SIG_UNBLOCK, all);
		siglongjmp(blocked, 1);
	}
	call_and_unblock();
	expect_own_count();
	expect_stack("main;call_and_unblock;caller;target", 6 * TIMES);
}
