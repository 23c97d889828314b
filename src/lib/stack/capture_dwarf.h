/* Stacks by the DWARF walk, and the insertion of walked frames into the tree. Hit path. */
#pragma once

#include "stack/walker.h"

/* Adds the walker's first `count` steps under `node`, which may be an enum profile_root. */
node_id stack_insert_steps(const struct stack_walker *walker, struct cct *cct, node_id node,
			   size_t count);

/* Fills the walker's steps in with the callers. `at_entry` is as for stack_of_call. */
struct walked_steps stack_dwarf_steps(struct stack_walker *walker,
				      const struct registers *at_entry);

/* As stack_of_call. */
node_id stack_dwarf_call(struct stack_walker *walker, struct cct *cct,
			 const struct registers *at_entry);

/* The stack of an interrupted instruction, or for NULL that of the library's caller. */
node_id stack_of_sample(struct stack_walker *walker, struct cct *cct,
			const struct registers *interrupted);

/* Warns unless two walks have found the same stack. */
void stack_compare(const struct cct *cct, node_id one, node_id other);

/* --check-stacks: warns if the DWARF walk finds another stack than `node`. */
void stack_check(struct stack_walker *walker, struct cct *cct, node_id node,
		 const struct registers *at_entry);
