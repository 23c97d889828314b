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
	const char **keys; /* by the profile's key: the selection's text, once needed */
	uint32_t *groups;  /* by thread, probe or key: its node; ROOT_NODE until it is needed */
	uint32_t *threads; /* by the profile's thread: the selection's, plus 1 */
	uint32_t *mapped;  /* by the profile's node: the selection's, plus 1 */
	uint32_t *mapped_under; /* likewise, the group that it was mapped in; NULL without --by */
	struct pending_node *pending;
	size_t pending_capacity;
};

void stack_mapper_init(struct stack_mapper *mapper, struct call_tree *tree,
		       struct frame_filter *frame_filter, const struct input *input);
void stack_mapper_deinit(struct stack_mapper *mapper);

/* The entry's key, or NULL; and its thread, as in "[thread 12 io]". Both are interned. */
const char *stack_mapper_key(struct stack_mapper *mapper, const struct entry *entry);
const char *stack_mapper_thread(const struct stack_mapper *mapper, const struct entry *entry);

/* The index of the entry's stack; NO_INDEX if --hide and --show leave it no frame. */
uint32_t stack_mapper_map(struct stack_mapper *mapper, const struct entry *entry);
