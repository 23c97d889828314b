/* The plain walk's share of stack.h, for the other ways to a stack. Hit path. */
#pragma once

#include "stack/capture.h"

/* The node of the walker's first `count` steps, under `place`. */
tree_place stack_descend_steps(const struct stack_walker *walker, struct tree *tree,
			       tree_place place, size_t count);

static inline tree_place stack_place_steps(const struct stack_walker *walker, struct tree *tree,
					   enum profile_root root, size_t count)
{
	return stack_descend_steps(walker, tree, root, count);
}

tree_place stack_plain_call(struct stack_walker *walker, struct tree *tree,
			    const struct registers *at_entry);
