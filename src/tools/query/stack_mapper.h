/* Maps the stacks of one profile, made of addresses, to a selection's stacks of named frames. */
#pragma once

#include "query/call_tree.h"
#include "query/frame_filter.h"

struct stack_mapper {
	struct call_tree *tree;
	struct frame_filter *frame_filter;
	const struct input *input;
	struct mapped_probe *probes;
	struct mapped_site *sites;
	uint32_t *site_frames;
	size_t site_frame_count;
	uint32_t *groups;       /* by thread or probe: its node; ROOT_NODE until it is needed */
	uint32_t *mapped;       /* by the profile's node: the selection's, plus 1 */
	uint32_t *mapped_under; /* likewise, the group that it was mapped in; NULL without --by */
	struct pending_node *pending;
	size_t pending_capacity;
};

void stack_mapper_init(struct stack_mapper *mapper, struct call_tree *tree,
		       struct frame_filter *frame_filter, const struct input *input);
void stack_mapper_deinit(struct stack_mapper *mapper);

/* The index of the entry's stack; NO_INDEX if --hide and --show leave it no frame. */
uint32_t stack_mapper_map(struct stack_mapper *mapper, const struct entry *entry);
