/*
 * Our SIGTRAP handler, and the action that the program believes SIGTRAP to have.
 * Safe on the hit path.
 */
#pragma once

#include "signals/guard_mask.h"

struct kernel_action {
	union {
		void (*plain)(int number);
		void (*with_info)(int number, siginfo_t *info, void *context);
	} handler;
	unsigned long flags;
	void (*restorer)(void);
	signal_mask mask;
};

static inline long kernel_sigaction(long number, const struct kernel_action *action,
				    struct kernel_action *old)
{
	return SYS(rt_sigaction, number, action, old, sizeof(uint64_t));
}

static inline bool action_is_handler(const struct kernel_action *action)
{
	return action->handler.plain != SIG_DFL && action->handler.plain != SIG_IGN;
}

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
