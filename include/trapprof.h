/*
 * trapprof from inside a program: choose what is recorded and when.
 *
 * Link with `pkg-config --libs trapprof`. The library does nothing until trapprof_start is called,
 * or the program is run by the launcher or with one of trapprof's environment variables. The other
 * functions act on whichever run is recording, however it began.
 *
 * Functions that return int give 0 or a negative errno, unless they say otherwise. None changes
 * errno. Any thread may call them; only those marked so may be called from a signal handler.
 *
 * The library also exports all of gperftools' <gperftools/profiler.h>.
 */
#ifndef TRAPPROF_H
#define TRAPPROF_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Starts recording into a new profile, which replaces any file at `path`. With a NULL path it is
 * the file of -o in `options`, or trapprof.PROGRAM.PID.tprof.
 *
 * `options` holds the launcher's recording options, quoted as in a shell, such as
 * "--func=parse --time". NULL or "" means --objects.
 *
 * Code is patched only while the process has a single thread. So start early, with --paused if need
 * be; later starts may reuse those patches at any time. --cpu and --wall need no patch.
 * Children of fork go on recording into the same profile; programs that they exec do not.
 *
 *	-EINVAL		bad options
 *	-EALREADY	a run is recording already
 *	-EBUSY		new patches are needed, and other threads are running
 *	-EPERM		the process is setuid or setgid
 *	others		the file could not be made: -ENOENT, -EACCES, -ENOSPC, ...
 */
int trapprof_start(const char *path, const char *options);

/* Why the last trapprof_start failed, in words; "" after a success. Never NULL. */
const char *trapprof_error(void);

/*
 * Ends this process's recording, and leaves a complete profile. trapprof_start may follow.
 * A run that is not stopped ends with the process. -ESRCH if none is recording.
 */
int trapprof_stop(void);

/* 1 between a start and a stop, paused or not; else 0. Safe in a signal handler. */
int trapprof_running(void);

/*
 * Turn recording off and on again, in all threads of this process. They nest: recording goes on
 * once each pause has had its resume. One more resume ends the pause of --paused, --signal or
 * --start-at; further ones do nothing. Frees of recorded blocks are seen also while paused.
 * Safe in a signal handler. -ESRCH if no run is recording.
 */
int trapprof_pause(void);
int trapprof_resume(void);

/*
 * Counts are always in the file at once. This adds what is updated only now and then: thread names
 * and the timeline's last point. Safe in a signal handler. -ESRCH if no run is recording.
 */
int trapprof_flush(void);

/*
 * Has the launcher take a snapshot of this process: what is lost, what holds the rest, and who owns
 * its resident memory. Returns once the memory is copied. `label` is for --at and --since; it may
 * be NULL. -ESRCH if no run is recording; -ENOTCONN if no launcher serves it; -EINVAL for a label
 * of 64 bytes or more; -EIO if the scan failed, and the report then says why.
 */
int trapprof_snapshot(const char *label);

/*
 * Records the caller's stack as one sample, under the probe `manual`. Safe in a signal handler.
 * -ESRCH if no run is recording; -ENOSPC if the profile is full.
 */
int trapprof_sample(void);

/*
 * Sets the samples per second of --cpu and --wall: at once, and for later starts that give no
 * --frequency. -EINVAL outside 1 to 4000.
 */
int trapprof_set_frequency(int hertz);

/*
 * Stores how many allocations and probed calls this thread has had recorded in this run, and the
 * bytes of those allocations. Either pointer may be NULL. Call it before and after a block of code
 * to learn what the block did. Safe in a signal handler. -ESRCH, with zeros, if no run is
 * recording: a test should check for that, or it would pass on nothing.
 */
int trapprof_thread_counts(uint64_t *hits, uint64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
