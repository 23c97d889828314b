/*
 * Keeps the library's signal handlers from overrunning a stack.
 *
 * A timer can fire when a fiber's or thread's stack is nearly full, so each sampled thread that has
 * no alternate stack gets one of ours. The program's own may be too small for a handler of ours:
 * then ours stop asking for one. Safe on the hit path.
 */
#pragma once

#include "os/sigmask.h"

/* SA_ONSTACK, or 0 once the program has set up a stack that is too small for us. */
unsigned long signal_stack_flag(void);

/* Call it before the program installs one. `frame_bytes` is the kernel's AT_MINSIGSTKSZ, or 0. */
void signal_stack_note_size(size_t size, size_t frame_bytes);

/* Whether a handler of the program's may have no room for one of ours on top of it. */
bool signal_stack_is_tight(void);

/* A stack that is never unmapped, or NULL. */
stack_t *signal_stack_new(void);

/* Whether the caller, a handler that got `context`, can use so much more stack. */
bool signal_stack_has_room(const ucontext_t *context, size_t bytes);

static inline stack_t signal_stack_present(void)
{
	stack_t present = {.ss_flags = SS_DISABLE};

	SYS(sigaltstack, NULL, &present);
	return present;
}
