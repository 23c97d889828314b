/* Emulates the system calls that set or read signal masks and actions. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

struct system_call {
	long number; /* replaced by the result */
	long arguments[6];
};

/* Whether the guard wants to see calls of that number. */
bool guard_wants_call(unsigned long number);

/* Starts the emulation. Until then, diverted calls are made unchanged. */
void guard_calls_begin(void);

/* Makes the call on the program's behalf and returns true, or leaves it alone. */
bool guard_call(struct system_call *call);

/* The diverter of libc's system calls, as relocate_patch describes it. It runs guard_call. */
HIDDEN void guard_entry(void);
