/*
 * Keeps the program alive when a page of the mapped profile is gone: someone emptied the file, or a
 * copy-on-write file system is full. Touching that page raises SIGBUS, and our handler then puts
 * blank memory in the profile's place.
 *
 * The program must not notice. Its own action for SIGBUS is wrapped in ours. The kernel kills a
 * thread that faults with the signal blocked, so in a thread that blocks all signals, hits unblock
 * this one; writer/bus_actions.h does so for handlers. agent/signal_hooks.c hides it all from
 * libc's sigaction and pthread_sigmask.
 *
 * Safe on the hit path, in any thread.
 */
#pragma once

#include "os/sigmask.h"
#include "writer/bus_mask.h"
#include "writer/store.h"

/* The store need not be open yet. */
void bus_error_start(struct store *store);

/* Until then, a thread that blocks the signal is not protected. */
void bus_error_allow_unblocking(void);

/* Whether a thread's mask has been opened. A detach then closes the masks. */
bool bus_error_has_unblocked(void);

/* Gives the program its own action back. */
void bus_error_stop(void);

/* If our handler is installed, sets `old` to what the program would find without it. */
bool bus_error_read_action(struct sigaction *old);

/* What to install in place of the action that the program wants. */
const struct sigaction *bus_error_wrap_action(const struct sigaction *wanted);

/* Call it before touching the profile. Costs system calls only after the mask has changed. */
void bus_error_unblock(struct bus_mask *state);

/* The same in a signal handler of ours, and for the code that it returns to. */
void bus_error_unblock_in_handler(struct bus_mask *state, ucontext_t *context);

/* Makes the mask the program's own again, before it is read, changed or passed to an exec. */
void bus_error_restore_mask(struct bus_mask *state);
