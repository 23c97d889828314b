/* How the kernel marks a system call that it will restart. Only a tracer sees these errors. */
#pragma once

#include <sys/user.h>

#include "base/compiler.h"

#define SYSTEM_CALL_BYTES 2

#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* One of those, or 0. */
static inline int restart_error(const struct user_regs_struct *registers)
{
	const int64_t error = -(int64_t)registers->rax;

	if ((int)registers->orig_rax < 0)
		return 0;
	return (error >= ERESTARTSYS && error <= ERESTARTNOHAND) || error == ERESTART_RESTARTBLOCK
		       ? (int)error
		       : 0;
}
