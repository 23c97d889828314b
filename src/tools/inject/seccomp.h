/* Runs a process's seccomp filters on the system calls that the image would make. */
#pragma once

#include "format/image_control.h"
#include "ptrace/stop.h"

enum seccomp_verdict {
	SECCOMP_ALLOWS,
	SECCOMP_UNCHECKED, /* it cannot be read, or its answer depends on arguments */
	SECCOMP_DENIES,    /* an essential call would fail */
	SECCOMP_KILLS,     /* or raises SIGSYS */
};

/* What can be told without a stop, so that a refusal need not disturb the process. */
enum seccomp_verdict seccomp_check_running(pid_t pid, struct error *err);

static inline bool seccomp_is_acceptable(enum seccomp_verdict verdict, bool is_forced)
{
	return verdict <= (is_forced ? SECCOMP_UNCHECKED : SECCOMP_ALLOWS);
}

/* The worst verdict of any thread's filters. Unless they allow all, `err` says why. */
enum seccomp_verdict seccomp_check(const struct stopped_process *process,
				   const struct image_system_call *calls, struct error *err);
