/* The plain walk's share of stack.h, for the other ways to a stack. Hit path. */
#pragma once

#include "hit/stack.h"

/* The node of the walker's first `count` steps, under `place`. */
struct place stack_descend_steps(const struct stack_walker *walker, struct tree *tree,
				 struct place place, size_t count);

static inline struct place stack_place_steps(const struct stack_walker *walker, struct tree *tree,
					     enum profile_root root, size_t count)
{
	return stack_descend_steps(walker, tree, tree_root(root), count);
}

struct place stack_plain_call(struct stack_walker *walker, struct tree *tree,
			      const struct registers *at_entry);
