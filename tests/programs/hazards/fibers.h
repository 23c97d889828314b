/* Fibers, each on a mapping of its own. */
#pragma once

#include "hazard.h"

#include <ucontext.h>

#define FIBER_STACK 32768

static inline void make_fiber(ucontext_t *fiber, void (*run)(void), ucontext_t *afterwards)
{
	CHECK(getcontext(fiber) == 0);
	fiber->uc_stack = (stack_t){.ss_sp = map_stack(FIBER_STACK), .ss_size = FIBER_STACK};
	fiber->uc_link = afterwards;
	makecontext(fiber, run, 0);
}

/* Keeps the addresses, so that a stale read faults rather than find the next fiber. */
static inline void unmap_fiber(ucontext_t *fiber)
{
	CHECK(mmap(fiber->uc_stack.ss_sp, FIBER_STACK, PROT_NONE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}
