/*
 * --cpu and --wall: one POSIX timer for each thread and clock, whose signal takes a sample.
 *
 * The signal is the one that glibc keeps for setuid in threaded programs. glibc lets no program
 * handle, block or wait for it, so SIGPROF, SIGALRM and every real-time signal stay the program's,
 * and a thread that blocks "all" signals is sampled like any other.
 *
 * Calls no libc function. Any thread may call, but not timer_start and timer_stop at once.
 */
#pragma once

#include <ucontext.h>

#include "format/profile_format.h"
#include "sampler/timer_plan.h"

/* Writes a probe record for each clock, and samples every thread. False for want of memory. */
bool timer_start(const struct timer_plan *plan);

/* Deletes the timers, and notes the threads that they could not sample. Harmless to repeat. */
void timer_stop(void);

void timer_thread_began(void);
void timer_thread_ending(void);
/* Counts what is unsampled so far. The timers go on, since the exec may fail. */
void timer_before_exec(void);
/* A child has none of its parent's timers. */
void timer_after_fork(void);

/* Stops sampling this thread, which is about to wait for our signal and would consume it. */
void timer_spare_thread(void);

/* Periods sampled since timer_start. */
uint64_t timer_samples(void);

/*
 * Lets a language runtime take samples over. It runs in the signal handler, and returns false to
 * leave the sample to hit_sample. `weight` is in periods. NULL for none.
 */
typedef bool sample_handler(profile_ref probe, ucontext_t *context, uint64_t weight);
void timer_set_sample_handler(sample_handler *handler);
