#include "util/progress.h"

#include "base/compiler.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static const char *current_stage = "";
static volatile sig_atomic_t ticks;

static void put(const char *text)
{
	if (write(STDERR_FILENO, text, strlen(text)) < 0)
		return;
}

static void tick(int signal_number)
{
	static const char *const dots[] = {".", "..", "..."};
	const int saved = errno;

	(void)signal_number;
	put(CLEAR_LINE);
	put(LOAD_ACQUIRE(current_stage));
	put(dots[(size_t)ticks % COUNT_OF(dots)]);
	ticks = ticks + 1;
	errno = saved;
}

void progress_start(void)
{
	const struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
	const struct itimerval timer = {.it_value = {0, 500000}, .it_interval = {0, 250000}};

	if (tcgetpgrp(STDERR_FILENO) == getpgrp() && sigaction(SIGALRM, &action, NULL) == 0)
		setitimer(ITIMER_REAL, &timer, NULL);
}

void progress_stage(const char *stage)
{
	STORE_RELEASE(current_stage, stage);
}

void progress_stop(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	if (ticks > 0)
		put(CLEAR_LINE);
	ticks = 0;
}
