/*
 * A timer of the program's own fires on the thread's CPU clock, so at the same ticks as the
 * profiler's. Its handler does nothing. With an argument, the handler takes a siginfo.
 */
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

__attribute__((noipa)) static void on_tick(int number)
{
	(void)number;
	handled++;
}

__attribute__((noipa)) static void spin(void)
{
	while (handled < 60)
		;
}

int main(int argc, char **argv)
{
	const struct sigaction action = {.sa_handler = on_tick,
					 .sa_flags = argc > 1 ? SA_SIGINFO : 0};
	const struct itimerspec often = {{0, 1000000}, {0, 1000000}};
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
	timer_t timer;

	(void)argv;
	event._sigev_un._tid = gettid();
	if (sigaction(SIGURG, &action, NULL) != 0 ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
	    timer_settime(timer, 0, &often, NULL) != 0)
		return 1;
	spin();
	return 0;
}
