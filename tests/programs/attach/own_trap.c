/* Calls a function while it handles SIGTRAP itself, and while it blocks every signal. */
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t calls, signals;

__attribute__((noinline)) static void leaf(void)
{
	calls++;
}

static void on_trap(int number)
{
	signals += number == SIGTRAP;
}

int main(void)
{
	const struct sigaction action = {.sa_handler = on_trap};
	sigset_t all, before;

	sigaction(SIGTRAP, &action, NULL);
	sigfillset(&all);
	for (int i = 0; i < 5; i++) {
		leaf();
		(void)raise(SIGTRAP);
		sigprocmask(SIG_BLOCK, &all, &before);
		leaf();
		sigprocmask(SIG_SETMASK, &before, NULL);
	}
	printf("%d calls, %d signals\n", calls, signals);
	return 0;
}
