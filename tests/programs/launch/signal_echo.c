/*
 * Prints its pid, then each signal's number as it comes. SIGRTMAX ends it. With an argument, it
 * leaves its process group.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const int heard[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGWINCH, SIGRTMIN, SIGRTMAX};
	siginfo_t info;
	sigset_t set;

	(void)argv;
	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(heard) / sizeof(heard[0]); i++)
		sigaddset(&set, heard[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (argc > 1)
		setpgid(0, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d\n", getpid());
	for (;;) {
		if (sigwaitinfo(&set, &info) < 0)
			continue;
		if (info.si_signo == SIGRTMAX)
			return 0;
		printf("%d\n", info.si_signo);
	}
}
