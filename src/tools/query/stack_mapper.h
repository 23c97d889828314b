/* Finds or makes the stack of a selection that each entry of one file belongs to. */
#pragma once

#include "query/call_tree.h"
#include "query/frame_filter.h"

struct placer {
	struct builder *builder;
	struct sieve *sieve;
	const struct input *input;
	struct placed_probe *probes;
	struct placed_site *sites;
	uint32_t *site_frames;
	size_t site_frame_count;
	uint32_t *groups;       /* by thread or probe: its node; ROOT_NODE until it is needed */
	uint32_t *placed;       /* by the profile's node: the selection's, plus 1 */
	uint32_t *placed_under; /* likewise, the group that it was placed in; NULL without --by */
	struct pending_node *pending;
	size_t pending_capacity;
};

void placer_init(struct placer *placer, struct builder *builder, struct sieve *sieve,
		 const struct input *input);
void placer_deinit(struct placer *placer);

/* NO_INDEX if --hide and --show leave it no frame. */
uint32_t placer_place(struct placer *placer, const struct entry *entry);
