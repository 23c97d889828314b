/* A handler runs under the mask of sigsuspend or one of its kin. */
#include "handlers.h"
#include "target.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

OPAQUE void handler(int number)
{
	CHECK(is_blocked(SIGTRAP));
	caller(1);
}

#define INTERRUPT(wait) (raise(SIGUSR1), CHECK((wait) == -1 && (errno == EINTR || errno == ENOSYS)))

int main(void)
{
	sigset_t mask = every_signal();
	struct epoll_event event;
	int epoll = epoll_create1(0);

	sigdelset(&mask, SIGUSR1);
	signal(SIGUSR1, handler);
	change_mask(SIG_BLOCK, only_signal(SIGUSR1));
	INTERRUPT(sigsuspend(&mask));
	INTERRUPT(ppoll(NULL, 0, NULL, &mask));
	INTERRUPT(pselect(0, NULL, NULL, NULL, NULL, &mask));
	INTERRUPT(epoll_pwait(epoll, &event, 1, -1, &mask));
	INTERRUPT(epoll_pwait2(epoll, &event, 1, NULL, &mask));
	INTERRUPT(syscall(SYS_rt_sigsuspend, &mask, 8));
	INTERRUPT(syscall(SYS_ppoll, NULL, 0, NULL, &mask, 8));
	INTERRUPT(syscall(SYS_epoll_pwait, epoll, &event, 1, -1, &mask, 8));
	CHECK(own_count >= 7 && sigismember(&mask, SIGTRAP) && !is_blocked(SIGTRAP));
	expect_stack("main;*;handler;caller;target", own_count);
}
