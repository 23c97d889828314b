/*
 * One thread's tree of stacks, with counters at the leaves. The nodes and counters are in the
 * profile; the index that finds them is private. Abandoning an update loses at most an index
 * entry, which costs a duplicate node. Hit path.
 */
#pragma once

#include "record/writer.h"

/*
 * A node, and a hash of the whole path to it. The index is searched by that hash and not by the
 * parent's ref, so that the cache misses of a descent overlap.
 */
struct place {
	profile_ref node; /* 0 if there was no room for it */
	uint32_t hash;
};

struct tree_entry {
	uint32_t hash;
	profile_ref parent;
	profile_ref
		key; /* a site; for counters a probe, or 0 if they are PROFILE_FREES_FOR_OTHER */
	profile_ref ref; /* 0 in an empty entry */
};

struct tree {
	struct tree_entry *entries;
	size_t mask;
	size_t count;
	struct store *store;
	profile_ref thread;
	struct writer nodes, calls, times, allocations;
};

/* Starts a zeroed or used tree afresh. */
bool tree_init(struct tree *tree, struct store *store, profile_ref thread);

ALWAYS_INLINE uint32_t tree_hash(uint32_t parent, uint32_t key)
{
	const uint32_t product = (parent ^ key) * 0x9e3779b1U;

	return product ^ product >> 15;
}

ALWAYS_INLINE struct place tree_root(enum profile_root root)
{
	return (struct place){root, (uint32_t)root << 28};
}

ALWAYS_INLINE profile_ref tree_find(const struct tree *tree, uint32_t hash, profile_ref parent,
				    profile_ref key)
{
	for (size_t i = hash;; i++) {
		const struct tree_entry *entry = &tree->entries[i & tree->mask];

		if (LIKELY(entry->hash == hash && entry->parent == parent && entry->key == key) ||
		    entry->ref == 0)
			return entry->ref;
	}
}

profile_ref tree_add_node(struct tree *tree, uint32_t hash, profile_ref parent, profile_ref site);

ALWAYS_INLINE struct place tree_child(struct tree *tree, struct place parent, profile_ref site)
{
	const uint32_t hash = tree_hash(parent.hash, site);
	const profile_ref node = tree_find(tree, hash, parent.node, site);

	return (struct place){
		LIKELY(node != 0) ? node : tree_add_node(tree, hash, parent.node, site), hash};
}

/* Which counters, of those at one node. */
struct leaf {
	enum profile_chunk_type type;
	profile_ref probe;
	uint8_t size_class;
	uint8_t flags; /* enum profile_allocations_flag */
};

profile_ref tree_add_counters(struct tree *tree, uint32_t hash, profile_ref node, struct leaf leaf);

/* The ref of the counters, or 0 if there is no room for them. */
ALWAYS_INLINE profile_ref tree_counters(struct tree *tree, struct place place, struct leaf leaf)
{
	/*
	 * A call site has few allocators, so their counters can lie beside the node's own entry,
	 * whose line was just read. The size class is told by the hash alone.
	 */
	const bool is_beside =
		leaf.type == PROFILE_CHUNK_ALLOCATIONS && place.node >= PROFILE_ROOT_LIMIT;
	const uint32_t hash =
		(is_beside ? place.hash : tree_hash(place.hash, leaf.probe)) + leaf.size_class;
	const profile_ref ref = tree_find(tree, hash, place.node, leaf.probe);

	return LIKELY(ref != 0) ? ref : tree_add_counters(tree, hash, place.node, leaf);
}
