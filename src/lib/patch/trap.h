/* The `trap` and `leapfrog` engines: what happens at a breakpoint. Safe on the hit path. */
#pragma once

#include <signal.h>

#include "os/sigmask.h"

/*
 * Call it from a SIGTRAP handler that blocks no signal, not even SIGTRAP. If one of our breakpoints
 * raised the signal, it handles the hit and returns true. Otherwise the signal is the program's.
 */
bool trap_handle(const siginfo_t *info, ucontext_t *context);

/* From now on leapfrogs act as traps: their first breakpoint is never lifted. */
void trap_end_leapfrogs(void);
bool trap_leapfrogs_ended(void);

/*
 * Call it when the program sets a handler for faults. That handler must not run between a
 * leapfrog's two breakpoints, so an instruction that may fault then runs from its copy instead.
 */
void trap_note_fault_handler(void);
