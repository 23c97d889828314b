/* The `trap` and `leapfrog` engines: what happens at a breakpoint. Safe on the hit path. */
#pragma once

#include <signal.h>

#include "os/sigmask.h"

#define BREAKPOINT_BYTE 0xcc

/*
 * For a SIGTRAP handler that blocks nothing, SIGTRAP included. If the signal came from one of our
 * breakpoints, this sees to the hit and returns true; otherwise the signal is the program's.
 */
bool trap_handle(const siginfo_t *info, ucontext_t *context);

/* From now on a leapfrog's first breakpoint stays, as a trap's does. */
void trap_end_leapfrogs(void);
bool trap_leapfrogs_ended(void);

/*
 * Says that the program handles faults. Its handler must not run between a leapfrog's breakpoints,
 * so an instruction that may fault then runs from its copy.
 */
void trap_note_fault_handler(void);
