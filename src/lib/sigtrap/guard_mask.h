/*
 * Translates signal masks between the program and the kernel. The program's SIGTRAP bit is stored
 * as SIGSTKFLT, which Linux never sends. The kernel then carries it through sa_mask, sigreturn,
 * siglongjmp and clone without our help. Safe on the hit path.
 */
#pragma once

#include "os/sigmask.h"

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)
#define STAND_IN_BIT SIGNAL_BIT(SIGSTKFLT)

/* Until it is set, the kernel has the program's masks as they are. */
extern HIDDEN bool guard_translates_masks;

static inline uint64_t mask_for_kernel(uint64_t mask)
{
	return (mask & ~(TRAP_BIT | STAND_IN_BIT)) | (mask & TRAP_BIT ? STAND_IN_BIT : 0);
}

/*
 * Whether the mask seems to come from sigfillset, the only way in which programs block SIGSTKFLT.
 */
static inline bool mask_looks_filled(uint64_t mask)
{
	const uint64_t rarely_named = SIGNAL_BIT(SIGPWR) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGURG);

	return (mask & rarely_named) == rarely_named;
}

static inline uint64_t mask_for_program(uint64_t mask)
{
	return (mask & ~STAND_IN_BIT) | (mask & STAND_IN_BIT ? TRAP_BIT : 0) |
	       (mask_looks_filled(mask) ? STAND_IN_BIT : 0);
}

static inline bool guard_is_fault(long number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}
