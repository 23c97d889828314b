/* The plain walk's share of stack.h, for the other ways to a stack. Hit path. */
#pragma once

#include "stack/capture.h"

/* The node of the walker's first `count` steps, under `place`. */
node_id stack_insert_steps(const struct stack_walker *walker, struct cct *cct, node_id node,
			   size_t count);

static inline node_id stack_insert_at_root(const struct stack_walker *walker, struct cct *cct,
					   enum profile_root root, size_t count)
{
	return stack_insert_steps(walker, cct, root, count);
}

node_id stack_dwarf_call(struct stack_walker *walker, struct cct *cct,
			 const struct registers *at_entry);
