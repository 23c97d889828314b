/* Calls that fail bare fail in the same way, with nothing changed. */
#include "handlers.h"
#include "target.h"

int main(void)
{
	void *unreadable = map_memory(4096, PROT_NONE);
	sigset_t all = every_signal();

	CHECK(sigprocmask(12345, &all, NULL) == -1 && errno == EINVAL);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 3) == -1 && errno == EINVAL);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, unreadable, NULL, 8) == -1 && errno == EFAULT);
	CHECK(syscall(SYS_rt_sigaction, SIGTRAP, unreadable, NULL, 8) == -1 && errno == EFAULT);
	CHECK(sigsuspend(unreadable) == -1 && errno == EFAULT);
	CHECK(!is_blocked(SIGTRAP));
	caller(TIMES);
	expect_own_count();
}
