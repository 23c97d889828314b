/*
 * Signal actions and masks by raw system calls, which bypass libc and the SIGTRAP guard.
 * Safe on the hit path.
 */
#pragma once

#include <signal.h>

#include "os/syscall.h"
#include "os/x86/restorer.h"

#define KERNEL_SA_RESTORER 0x04000000UL
#define LAST_SIGNAL 64

/* A signal mask as the kernel has it. */
typedef uint64_t signal_mask __attribute__((may_alias, aligned(4)));

/*
 * What the library blocks while the program's handlers must not run. The kernel kills a thread
 * whose fault, breakpoint or trapped system call finds its signal blocked, and the SIGTRAP guard
 * keeps state in SIGSTKFLT's bit.
 */
#define HELD_SIGNALS                                                                               \
	(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |    \
	   SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGSTKFLT)))

/* Only sigfillset makes such a mask. */
static inline bool mask_blocks_nearly_all(uint64_t mask)
{
	const uint64_t signs =
		SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGPWR) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGURG);

	return (mask & signs) == signs;
}

/* As writer/bus_error.h leaves a full mask. */
static inline bool mask_spares_bus(uint64_t mask)
{
	return mask_blocks_nearly_all(mask) && !(mask & SIGNAL_BIT(SIGBUS));
}

static inline signal_mask *mask_of_set(sigset_t *set)
{
	return (signal_mask *)(void *)set;
}

static inline signal_mask *context_mask(ucontext_t *context)
{
	return mask_of_set(&context->uc_sigmask);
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

/* The action as libc's sigaction gives it back. */
static inline void action_to_libc(const struct kernel_action *action, struct sigaction *to)
{
	*to = (struct sigaction){
		.sa_handler = action->handler.simple,
		.sa_flags = (int)action->flags,
		.sa_restorer = action->restorer,
	};
	*mask_of_set(&to->sa_mask) = action->mask;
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

/* Blocks these, of HELD_SIGNALS. Returns those that were open, for signals_release. */
static inline uint64_t signals_hold_some(uint64_t signals)
{
	uint64_t before = signals;

	kernel_sigprocmask(SIG_BLOCK, &signals, &before);
	return signals & ~before & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
}

static inline uint64_t signals_hold(void)
{
	return signals_hold_some(HELD_SIGNALS);
}

static inline void signals_release(uint64_t held)
{
	if (held != 0)
		kernel_sigprocmask(SIG_UNBLOCK, &held, NULL);
}
