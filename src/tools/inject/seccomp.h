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

/* The worst verdict of any thread's filters. Unless they allow all, `err` says why. */
enum seccomp_verdict seccomp_check(const struct stopped_process *process,
				   const struct image_system_call *calls, struct error *err);
