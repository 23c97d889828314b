/* The kernel's side of the timers: their signal, and the timers themselves. Hit path. */
#pragma once

#include <signal.h>
#include <time.h>
#include <ucontext.h>

#include "sampler/timer_plan.h"

typedef void timer_handler(const siginfo_t *info, ucontext_t *context);

/*
 * Sends timers' signals to `handler`, and the others to glibc as before. glibc sets its own handler
 * as it makes the first thread, so call this again after that. Not thread-safe.
 */
void timer_signal_claim(timer_handler *handler);
bool timer_signal_is_ours(void);

/* Puts the former action back. The timers must be deleted, and all other threads stopped. */
void timer_signal_release(void);

/* Whether that thread of this process has the signal both blocked and pending. */
bool timer_signal_is_stuck(int tid);

/* The id of a timer that sends `tag` to a thread (0 for any), or a negative errno. */
int timer_signal_create(clockid_t clock, int tid, int tag);
/* With a period of 0 it fires once. */
void timer_signal_arm(int id, uint64_t first_ns, uint64_t period_ns);
