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

/* Tells this process from a vfork child, which shares its memory. Cheap; call it often. */
void guard_trap_notice_fork(void);

struct kernel_action guard_trap_action(void);
void guard_trap_set_action(const struct kernel_action *action);

/*
 * A SIGTRAP that is sent while the program blocks it waits as a SIGSTKFLT. The first says whether
 * that has ever happened. The second turns such a signal back, and says whether it was one.
 */
bool guard_trap_has_deferred(void);
bool guard_trap_undefer(siginfo_t *info);
