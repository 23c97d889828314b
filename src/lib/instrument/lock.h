/* The instrument lock: one recursive mutex around all work on modules and patches. */
#pragma once

#include "base/compiler.h"

/*
 * Runs `work` under the lock. Signals are blocked, and this thread's hits are ignored.
 * It switches to a private stack, since demangling needs more than a small thread has.
 */
void with_instrument_lock(void (*work)(void *context), void *context);

/*
 * The same, but also holds the loader's lock, so that no module is unmapped meanwhile. Not for use
 * in a hook on the loader.
 */
void with_loader_and_instrument_lock(void (*work)(void *context), void *context);

/* By any thread. */
bool instrument_lock_is_held(void);
