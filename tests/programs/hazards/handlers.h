/* Signal handlers, masks and timers. */
#pragma once

#include "hazard.h"

#include <sys/time.h>

static inline sigset_t every_signal(void)
{
	sigset_t set;

	sigfillset(&set);
	return set;
}

static inline sigset_t only_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static inline void change_mask(int how, sigset_t set)
{
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline bool is_blocked(int number)
{
	sigset_t set;

	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
	return sigismember(&set, number);
}

static inline void handle(int number, void *handler, int flags, sigset_t mask)
{
	struct sigaction action = {.sa_handler = handler, .sa_mask = mask, .sa_flags = flags};

	CHECK(sigaction(number, &action, NULL) == 0);
}

/* One SIGALRM, soon. A handler that asks for the next cannot starve the program. */
static inline void alarm_in(long microseconds)
{
	struct itimerval timer = {.it_value.tv_usec = microseconds};

	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline void use_alternate_stack(size_t size)
{
	stack_t stack = {.ss_sp = map_stack(size), .ss_size = size};

	CHECK(sigaltstack(&stack, NULL) == 0);
}
