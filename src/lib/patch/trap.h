/* The `trap` and `leapfrog` engines: what happens at a breakpoint. Safe on the hit path. */
#pragma once

#include <signal.h>

#include "arch/x86/registers.h"

#define BREAKPOINT_BYTE 0xcc

/* A signal mask as the kernel has it. */
typedef uint64_t signal_mask __attribute__((may_alias, aligned(4)));

static inline signal_mask *context_mask(ucontext_t *context)
{
	return (signal_mask *)(void *)&context->uc_sigmask;
}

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
