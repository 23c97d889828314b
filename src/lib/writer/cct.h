/*
 * One thread's tree of stacks, with counters at the leaves. Its nodes and counters are items of the
 * profile; the links that find them are private.
 *
 * A node holds its first few links itself, and nodes lie in the order of their making. So a new
 * path costs no cache miss, and an old one is mostly read in sequence. Further links go to a hash
 * table. Abandoning an update loses at most a link, which costs a duplicate item. Hit path.
 */
#pragma once

#include "writer/chunk_writer.h"
#include "writer/edge_table.h"

#define TREE_NODE_LINKS 4
/* A key is a site's ref, or a probe's with this bit, which no ref has. */
#define TREE_KEY_OF_PROBE (1U << 31)
#define TREE_SHELF_CLASSES 8U
/* Sizes above 2^61 share their counters. */
#define TREE_LAST_CLASS 63U

_Static_assert(sizeof(struct profile_probe) / PROFILE_REF_BYTES >=
		       TREE_LAST_CLASS / TREE_SHELF_CLASSES,
	       "the keys of a probe's shelves are refs within its record, which has texts too");

/* The number of a node in its tree. Roots have their enum profile_root. */
typedef uint32_t tree_place;
#define TREE_NO_ROOM ((tree_place)0)

union tree_node {
	struct {
		uint32_t keys[TREE_NODE_LINKS];
		uint32_t values[TREE_NODE_LINKS];
	};
	/* A shelf: an allocator's counters at one stack, for a run of size classes. */
	profile_ref by_class[TREE_SHELF_CLASSES];
};

struct tree {
	union tree_node *nodes;
	profile_ref *refs; /* each node's item; 0 for a shelf */
	uint32_t count, capacity;

	profile_ref thread;
	struct store *store;
	struct links overflow;
	struct writer stacks, calls, times, allocations;
};

/* Starts a zeroed or used tree afresh. Its old places become void. */
bool tree_init(struct tree *tree, struct store *store, profile_ref thread);

/* Keeps the stacks, and starts new counters for another thread record. */
void tree_hand_over(struct tree *tree, profile_ref thread);

/* Where the link `key` of a node leads, or 0. */
ALWAYS_INLINE uint32_t tree_follow(const struct tree *tree, tree_place place, uint32_t key)
{
	const union tree_node *node = &tree->nodes[place];
	uint32_t value = 0;

	/* Without branches, since the program's next turn cannot be predicted twice. */
#pragma GCC unroll 4
	for (size_t i = 0; i < TREE_NODE_LINKS; i++)
		__asm__("cmp %1, %2; cmove %3, %0"
			: "+r"(value)
			: "r"(key), "m"(node->keys[i]), "m"(node->values[i])
			: "cc");
	return LIKELY(value != 0) || node->keys[TREE_NODE_LINKS - 1] == 0
		       ? value
		       : links_find(&tree->overflow, place, key);
}

tree_place tree_add_child(struct tree *tree, tree_place parent, profile_ref site);

ALWAYS_INLINE tree_place tree_child(struct tree *tree, tree_place parent, profile_ref site)
{
	const tree_place child = tree_follow(tree, parent, site);

	return LIKELY(child != 0) ? child : tree_add_child(tree, parent, site);
}

/* Which counters, of those at one node. A probe's are all of one type. */
struct leaf {
	enum profile_chunk_type type;
	profile_ref probe;
	uint8_t size_class;
};

ALWAYS_INLINE uint32_t leaf_class(struct leaf leaf)
{
	return MIN_OF(leaf.size_class, TREE_LAST_CLASS);
}

ALWAYS_INLINE uint32_t leaf_key(struct leaf leaf)
{
	return TREE_KEY_OF_PROBE + leaf.probe + leaf_class(leaf) / TREE_SHELF_CLASSES;
}

profile_ref tree_add_counters(struct tree *tree, tree_place place, struct leaf leaf);

/* The ref of the counters, or 0 if there is no room for them. */
ALWAYS_INLINE profile_ref tree_counters(struct tree *tree, tree_place place, struct leaf leaf)
{
	uint32_t found = tree_follow(tree, place, leaf_key(leaf));

	if (leaf.type == PROFILE_CHUNK_ALLOCATIONS)
		found = tree->nodes[found].by_class[leaf_class(leaf) % TREE_SHELF_CLASSES];
	return LIKELY(found != 0) ? found : tree_add_counters(tree, place, leaf);
}

/* The same for the counters in which this thread books frees against another's `counters`. */
profile_ref tree_frees_for(struct tree *tree, profile_ref counters);
