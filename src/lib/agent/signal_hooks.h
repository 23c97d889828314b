/*
 * Hooks for libc's sigaction, pthread_sigmask and sigaltstack. The program reads back what it set,
 * whatever writer/bus_error.h and os/signal_stack.h have put in its place. Hit path.
 */
#pragma once

#include "arch/cpu.h"

struct signal_hook_settings {
	size_t frame_bytes; /* the kernel's AT_MINSIGSTKSZ, or 0 */
	bool uses_timers;
	bool has_go; /* whose handlers must all stay on the alternate stack */
};

extern HIDDEN struct signal_hook_settings signal_hook_settings;

HIDDEN void signal_hook_sigaction(const struct registers *at_entry);
HIDDEN void signal_hook_sigmask(const struct registers *at_entry);
HIDDEN void signal_hook_sigaltstack(const struct registers *at_entry);

/* Adapts the actions that are installed to an alternate stack that the program has or will have. */
void signal_hook_note_stack(const stack_t *stack);
