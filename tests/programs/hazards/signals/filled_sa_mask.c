/* A handler that blocks all signals finds them blocked, and its action reads back as it was set. */
#include "target.h"

static void print_set(const char *what, const sigset_t *set)
{
	printf("%s:", what);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(set, number) == 0)
			printf(" %d", number);
	printf("\n");
}

static void print_mask(int number)
{
	sigset_t mask;

	for (int i = 0; i < 2; i++) {
		caller(1);
		sigprocmask(SIG_BLOCK, NULL, &mask);
		print_set("unblocked", &mask);
	}
}

static void print_action(const struct sigaction *action)
{
	printf("%d %#x, ", action->sa_handler == print_mask, action->sa_flags);
	print_set("not in sa_mask", &action->sa_mask);
}

static void set_and_raise(int flags, int spared)
{
	struct sigaction action = {.sa_handler = print_mask, .sa_flags = flags};
	struct sigaction *volatile same = &action;

	sigfillset(&action.sa_mask);
	if (spared != 0)
		sigdelset(&action.sa_mask, spared);
	CHECK(sigaction(SIGUSR1, &action, same) == 0);
	print_action(&action);
	raise(SIGUSR1);
	CHECK(sigaction(SIGUSR1, NULL, &action) == 0);
	print_action(&action);
	print_mask(0);
}

int main(void)
{
	set_and_raise(SA_RESTART, 0);
	set_and_raise(SA_RESETHAND, 0);
	set_and_raise(0, SIGTRAP);
	set_and_raise(0, SIGBUS);
	expect_own_count();
}
