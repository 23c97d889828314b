/* A timer's handler that forks, so that some forks fall in the middle of a hit. Define FORKS first.
 */
#pragma once

#include "handlers.h"
#include "target.h"

static volatile int forks;
static volatile bool is_child;
static void (*in_childs_handler)(void);

static void handler(int number)
{
	pid_t child = _Fork();

	if (child == 0) {
		is_child = true;
		if (in_childs_handler != NULL)
			in_childs_handler();
		return;
	}
	await_success(child);
	if (++forks < FORKS)
		alarm_in(100);
}

static inline void start_forking(void (*also_in_childs_handler)(void))
{
	in_childs_handler = also_in_childs_handler;
	signal(SIGALRM, handler);
	alarm_in(100);
}

OPAQUE void in_child(void)
{
	caller(TIMES);
	_exit(0);
}
