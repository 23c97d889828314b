/* The plain walk's share of stack.h, for stack.c. Hit path. */
#pragma once

#include "hit/stack.h"

/* The node of the first `count` steps, under `root`. */
struct place stack_place_steps(const struct stack_walker *walker, struct tree *tree,
			       enum profile_root root, size_t count);

struct place stack_plain_call(struct stack_walker *walker, struct tree *tree,
			      const struct registers *at_entry);
