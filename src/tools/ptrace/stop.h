/*
 * Stops every thread of another process with ptrace, and lets them go again. The process gets no
 * signal, its waits do not end early, and if it was stopped by SIGSTOP it stays so. If the caller
 * dies, the kernel lets the threads go.
 *
 * ptrace binds to the calling thread, so make all calls for one stop from the same one. The caller
 * must not be the process's parent: this may consume the exit status that a tracer is given.
 */
#pragma once

#include "base/error.h"
#include "ptrace/stopped_process.h"

/*
 * On failure no thread stays stopped, errno is ESRCH if the process has ended, and the message is
 * a reason and a remedy, to follow "cannot attach to PID: ". It gives up after five seconds on a
 * thread in uninterruptible sleep; that one stops when it wakes, until the caller exits.
 */
bool stopped_process_init(struct stopped_process *process, pid_t pid, struct error *err);

/* Resumes the threads. Harmless after a failed init, and to repeat. */
void stopped_process_deinit(struct stopped_process *process);

/* The same for one thread that the caller has stopped under ptrace itself, and that is alone. */
bool stopped_process_adopt(struct stopped_process *process, pid_t pid, struct error *err);

/* Says why ptrace would be refused, as far as that can be known without stopping anything. */
bool ptrace_check_permission(pid_t pid, struct error *err);
