/*
 * The SIGTRAP guard. A breakpoint reached with SIGTRAP blocked, or with another handler set, kills
 * the process. The guard diverts the modules' signal system calls so that SIGTRAP stays deliverable
 * and ours, while the program reads back the mask and the handler that it set, and gets its own
 * traps.
 *
 * That the program blocked SIGTRAP is kept in the kernel's mask as SIGSTKFLT's bit. Our own raw
 * system calls bypass the guard: they must never block SIGTRAP, also not in an `sa_mask`.
 *
 * Callers take turns. Not for the hit path.
 */
#pragma once

#include "patch/batch.h"

/*
 * Call it before arming any breakpoint; it does its work once. Returns REFUSE_NOTHING, or why there
 * must be no breakpoints. It may come before, between or after the planning and arming of probes.
 */
enum refusal guard_start(bool threads_running);

/*
 * Call it for each module before that runs, guard or no guard. If the module cannot be guarded, as
 * Go cannot, guard_start refuses from then on and all breakpoints are taken out. Returns why, if
 * that has stopped a probe's count; else REFUSE_NOTHING.
 */
enum refusal guard_add_module(const struct module *module);
