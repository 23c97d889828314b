/* The program reads back exactly the masks and handlers that it set. */
#include "handlers.h"
#include "target.h"

static void handler(int number)
{
}

static void print_set(const sigset_t *set)
{
	for (int number = 1; number < NSIG; number++)
		putchar('0' + sigismember(set, number));
	putchar('\n');
}

static void print_state(void)
{
	struct sigaction action;
	sigset_t mask;

	caller(1);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	print_set(&mask);
	for (int number = 1; number < 32; number++) {
		CHECK(sigaction(number, NULL, &action) == 0);
		printf("%d: %ld %x ", number,
		       action.sa_handler == handler ? -1 : (long)action.sa_handler,
		       action.sa_flags);
		print_set(&action.sa_mask);
	}
}

int main(void)
{
	print_state();
	change_mask(SIG_SETMASK, only_signal(SIGTRAP));
	handle(SIGUSR1, handler, SA_RESTART, only_signal(SIGTRAP));
	print_state();
	change_mask(SIG_SETMASK, every_signal());
	handle(SIGTRAP, handler, SA_NODEFER | SA_SIGINFO, every_signal());
	print_state();
	change_mask(SIG_SETMASK, only_signal(SIGINT));
	for (int number = 1; number < 32; number++)
		signal(number, SIG_DFL);
	print_state();
	expect_own_count();
}
