/*
 * Hits in Go code. Go moves its stacks, so no return is diverted, and it keeps frame pointers, so
 * those give the stack.
 */
#pragma once

#include "base/extent.h"
#include "hit/probe_state.h"

/* A probe's entry, on x86-64. It moves to the thread's system stack, and calls go_hit_dispatch. */
HIDDEN void hit_entry_go(void);

/* The start of Go's struct g. */
struct go_stack {
	uintptr_t low, high;
};

/*
 * `at_entry` has Go's first six integer arguments where C has its own, and Go's sp and bp.
 * `goroutine` is the stack that the function runs on, and `system` the one that we do. Hit path.
 */
HIDDEN void go_hit_dispatch(const struct registers *at_entry, const struct probe_state *state,
			    const struct go_stack *goroutine, const struct go_stack *system);

/* A call from this function to another allocator is not a second allocation. Not for the hit path.
 */
void go_hit_note_allocator(struct extent function);
