/* Grows a selection: each function, frame, node and stack is added once. */
#pragma once

#include "query/selection.h"

/* Set `selection`, whose series and filter are chosen, then call builder_start. */
struct builder {
	struct selection *selection;
	struct map functions, frames, further_stacks;
	uint32_t *slots; /* a hash table of the nodes that are not among a parent's first few */
	size_t slot_count, slots_used, label_bytes;
	uint32_t *first_stack; /* by node */
};

void builder_start(struct builder *builder);
void builder_finish(struct builder *builder);

uint32_t builder_function(struct builder *builder, const struct named_frame *frame,
			  const char *module);
uint32_t builder_frame(struct builder *builder, const struct named_frame *frame,
		       const char *module);

/* The frame for an interned text such as [cut]. */
uint32_t builder_mark(struct builder *builder, const char *name);

uint32_t builder_child(struct builder *builder, uint32_t parent, uint32_t frame);

/* `leaf` is `caller` itself if the stack has no frame for its probed function. */
uint32_t builder_stack(struct builder *builder, uint32_t caller, uint32_t leaf, uint32_t probe);
