/* What trapprof.h's functions and gperftools' share. */
#pragma once

#include "base/compiler.h"

struct start_request {
	const char *path;
	const char *options;
	/* For the timers: see struct timer_plan. */
	int (*filter)(void *argument);
	void *filter_argument;
};

/* As trapprof_start. */
int api_start(const struct start_request *request);

/* As trapprof_stop, which a program could replace. */
int api_stop(void);
