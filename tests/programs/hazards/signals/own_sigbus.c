/* The program handles, reads back, blocks and awaits SIGBUS, for which we have a handler too. */
#include "target.h"

#include <setjmp.h>
#include <sys/resource.h>

static sigjmp_buf out;
static char *past_end;

static void leave(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_addr == past_end && info->si_code == BUS_ADRERR);
	siglongjmp(out, 1);
}

static void print_state(void)
{
	struct sigaction action;
	sigset_t mask;

	CHECK(sigaction(SIGBUS, NULL, &action) == 0 && sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
	printf("%d %d %#x %d, blocked %d\n", action.sa_handler == SIG_DFL,
	       action.sa_sigaction == leave,
	       action.sa_flags & (SA_SIGINFO | SA_NODEFER | SA_RESTART),
	       sigismember(&action.sa_mask, SIGUSR1), sigismember(&mask, SIGBUS));
}

static void *hit_and_print(void *unused)
{
	caller(1);
	print_state();
	return NULL;
}

static void dies_of_it(bool is_sent)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
		_exit(is_sent ? raise(SIGBUS) : *(volatile char *)past_end);
	}
	CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGBUS);
}

int main(void)
{
	struct sigaction action = {.sa_sigaction = leave, .sa_flags = SA_SIGINFO | SA_RESTART};
	sigset_t all;

	past_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
	print_state();
	dies_of_it(true);
	dies_of_it(false);

	sigaddset(&action.sa_mask, SIGUSR1);
	action.sa_flags |= SA_RESETHAND;
	sigaction(SIGBUS, &action, NULL);
	print_state();
	if (sigsetjmp(out, 1) == 0)
		CHECK(*(volatile char *)past_end && false);
	CHECK(signal(SIGBUS, SIG_IGN) == SIG_DFL && signal(SIGBUS, SIG_DFL) == SIG_IGN);

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	caller(1);
	join_thread(start_thread(hit_and_print, NULL));
	hit_and_print(NULL);
	caller(1);
	kill(getpid(), SIGBUS);
	sigdelset(&all, SIGCHLD);
	CHECK(sigwaitinfo(&all, NULL) == SIGBUS);

	sigdelset(&all, SIGBUS);
	sigprocmask(SIG_SETMASK, &all, NULL);
	hit_and_print(NULL);
	expect_own_count();
}
