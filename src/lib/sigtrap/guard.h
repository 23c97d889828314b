/*
 * The SIGTRAP guard. The kernel kills a process that reaches a breakpoint with SIGTRAP blocked, and
 * the program's own handler would not understand ours. So the guard diverts every module's signal
 * system calls. SIGTRAP stays unblocked and ours, while the program reads back the mask and the
 * handler that it set, and still receives its own traps.
 *
 * If the program blocks SIGTRAP, the guard blocks SIGSTKFLT in its place. Our own raw system calls
 * bypass the guard, so they must never block SIGTRAP, not even in an `sa_mask`.
 *
 * Not thread-safe: hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "modules/module.h"
#include "patch/refusal.h"

/*
 * Installs the guard, once. Call it before installing any breakpoint. Returns REFUSE_NOTHING, or
 * why breakpoints must not be used.
 */
enum refusal guard_start(void);

/*
 * Call it for each module before that runs, even if the guard is not installed. If the module
 * cannot be guarded, as with Go, all breakpoints are removed and guard_start refuses from then on.
 * Returns the reason if that has stopped a probe from counting, else REFUSE_NOTHING.
 */
enum refusal guard_add_module(const struct module *module);

/* The same, before code is loaded that the guard will not be told of. */
enum refusal guard_end(enum refusal why);
