/*
 * Our SIGTRAP handler, and the action that the program believes SIGTRAP to have.
 * Safe on the hit path.
 */
#pragma once

#include "sigtrap/guard_mask.h"

/* Takes SIGTRAP over. */
bool guard_trap_install(void);

/* Sets our handler again, after an exec that failed. */
void guard_trap_reinstall(void);

/*
 * Records the pid after a fork, so that a vfork child, which shares our memory, can be told apart.
 */
void guard_trap_notice_fork(void);

struct kernel_action guard_trap_action(void);
void guard_trap_set_action(const struct kernel_action *action);

/*
 * A SIGTRAP that is sent while the program blocks it is queued again as SIGSTKFLT. The first
 * function says whether that has ever happened. The second converts such a signal back, and returns
 * false for any other.
 */
bool guard_trap_has_deferred(void);
bool guard_trap_undefer(siginfo_t *info);
