/* The widest frames of a flame graph: a call tree, pruned to a number of boxes. */
#pragma once

#include "query/selection.h"

enum flame_direction {
	FLAME_TOP_DOWN,  /* from the outermost caller to the probed function */
	FLAME_BOTTOM_UP, /* from the function that is charged, out through its callers */
};

/* One box. Its figures include its descendants. */
struct flame_box {
	uint32_t parent;
	uint32_t frame; /* NO_INDEX at the root */
	int64_t now, base;
	/* Each stack is as wide as it was in either profile, so one that vanished still shows. */
	int64_t width;
};

struct flame_tree {
	struct flame_box *boxes; /* the root, then widest first; parents before children */
	size_t count;
	size_t folded; /* branches left out; their parents' figures include them */
	int64_t widest_folded;
};

void flame_tree_init(struct flame_tree *tree, const struct selection *selection, enum metric metric,
		     enum flame_direction direction, size_t most_boxes);
void flame_tree_deinit(struct flame_tree *tree);
