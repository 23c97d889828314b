/*
 * Signal actions and masks by raw system calls, which bypass libc and the SIGTRAP guard.
 * Safe on the hit path.
 */
#pragma once

#include <signal.h>

#include "os/syscall.h"
#include "os/x86/restorer.h"

#define KERNEL_SA_RESTORER 0x04000000UL

/* A signal mask as the kernel has it. */
typedef uint64_t signal_mask __attribute__((may_alias, aligned(4)));

static inline signal_mask *context_mask(ucontext_t *context)
{
	return (signal_mask *)(void *)&context->uc_sigmask;
}

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct kernel_action {
	union {
		void (*simple)(int number);
		signal_handler *with_info;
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
	return action->handler.simple != SIG_DFL && action->handler.simple != SIG_IGN;
}

/* The action for a handler of ours. It blocks nothing. */
static inline struct kernel_action action_for(signal_handler *handler, unsigned long flags)
{
	struct kernel_action action = {.handler.with_info = handler,
				       .flags = SA_SIGINFO | flags,
				       .restorer = SIGNAL_RESTORER};

	if (action.restorer != NULL)
		action.flags |= KERNEL_SA_RESTORER;
	return action;
}

static inline long kernel_sigprocmask(long how, const uint64_t *mask, uint64_t *old)
{
	return SYS(rt_sigprocmask, how, mask, old, sizeof(uint64_t));
}

static inline uint64_t kernel_mask(void)
{
	uint64_t mask = 0;

	kernel_sigprocmask(SIG_BLOCK, NULL, &mask);
	return mask;
}
