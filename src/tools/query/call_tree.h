/* Builds a selection's call tree. Each call returns an item's index, and adds the item if new. */
#pragma once

#include "query/selection.h"

/* Set `selection`, whose series and filter are chosen, then call call_tree_start. */
struct call_tree {
	struct selection *selection;
	struct map functions, frames, further_stacks;
	struct map origins;          /* numbers each pair of a source file and a module */
	struct map further_children; /* (parent, frame), for those after a parent's first few */
	struct map threads, stack_labels;
	size_t label_bytes;
	bool has_mixed;
	uint32_t *first_stack; /* by node */
};

void call_tree_start(struct call_tree *tree);
void call_tree_finish(struct call_tree *tree);

uint32_t call_tree_function(struct call_tree *tree, const struct named_frame *frame,
			    const char *module);
uint32_t call_tree_frame(struct call_tree *tree, const struct named_frame *frame,
			 const char *module);

/* The frame of a SITE_MIXED. */
uint32_t call_tree_mixed_frame(struct call_tree *tree, const struct named_frame *frame,
			       const char *module);

/* By line, a SITE_CORE_METHOD's frame at the line that calls it, as in Ruby's backtraces. */
uint32_t call_tree_frame_at_caller(struct call_tree *tree, uint32_t frame, uint32_t caller);

/* The frame for a label that is no function, such as [cut]. `name` must be interned. */
uint32_t call_tree_mark(struct call_tree *tree, const char *name);

/* Its names must be interned. */
uint32_t call_tree_thread(struct call_tree *tree, struct named_thread thread);

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame);

/* `leaf` is `caller` itself if the stack has no frame for its probed function. */
uint32_t call_tree_stack(struct call_tree *tree, uint32_t caller, uint32_t leaf, uint32_t probe,
			 uint32_t thread, const char *key);
