/* What to sample, and how often. See timer.h. */
#pragma once

#include "modules/glibc.h"

#define TIMER_SIGNAL GLIBC_SETXID_SIGNAL

enum timer_kind {
	TIMER_CPU,
	TIMER_WALL,
	TIMER_KINDS,
};

struct timer_plan {
	bool wanted[TIMER_KINDS];
	uint32_t frequency;
	/* Every new thread will call timer_thread_began. If not, /proc is polled for them. */
	bool told_of_threads;
	/* Threads may be given an alternate stack: see os/signal_stack.h. */
	bool gives_stacks;
	/* Unless NULL, it runs in the sampled thread, and 0 discards the sample. */
	int (*filter)(void *argument);
	void *filter_argument;
};
