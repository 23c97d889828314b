#include "writer/cct.h"

#include "os/syscall.h"

#include "base/hit_path.h"

#define FIRST_NODES 4096U
/* Only used nodes cost memory, so a tree grows in long strides and is seldom copied. */
#define MANY_NODES (1U << 20)
#define MOST_NODES (SIZE_MAX > UINT32_MAX ? 1U << 30 : 1U << 24)
#define NODE_BYTES (sizeof(union tree_node) + sizeof(profile_ref))
/* No probe has this key. Its links start at a ref rather than at a place. */
#define KEY_OF_FREES TREE_KEY_OF_PROBE

RARE static bool grow(struct tree *tree)
{
	const struct tree old = *tree;

	if (old.capacity >= MOST_NODES)
		return false;
	const uint32_t capacity =
		MAX_OF(old.capacity * (old.capacity < MANY_NODES ? 16 : 2), FIRST_NODES);
	union tree_node *nodes =
		(capacity < MANY_NODES ? sys_map : sys_map_dense)(capacity * NODE_BYTES);

	if (nodes == NULL)
		return false;
	__builtin_memcpy(nodes, old.nodes, old.count * sizeof(*nodes));
	__builtin_memcpy(nodes + capacity, old.refs, old.count * sizeof(*old.refs));
	tree->nodes = nodes;
	tree->refs = (profile_ref *)(nodes + capacity);
	SIGNAL_FENCE();
	tree->capacity = capacity;
	sys_unmap(old.nodes, old.capacity * NODE_BYTES);
	return true;
}

bool tree_init(struct tree *tree, struct store *store, profile_ref thread)
{
	/* The mapping stays, so a void place still lies within it. */
	if (tree->capacity != 0)
		sys_zero(tree->nodes, tree->capacity * NODE_BYTES);
	else if (!grow(tree))
		return false;
	links_clear(&tree->overflow);
	for (tree->count = 0; tree->count < PROFILE_ROOT_LIMIT; tree->count++)
		tree->refs[tree->count] = tree->count;
	tree->store = store;
	tree->stacks = (struct writer){0};
	tree_hand_over(tree, thread);
	return true;
}

void tree_hand_over(struct tree *tree, profile_ref thread)
{
	tree->thread = thread;
	tree->calls.chunk = tree->times.chunk = tree->allocations.chunk = NULL;
	for (union tree_node *node = tree->nodes; node < tree->nodes + tree->count; node++)
		for (size_t i = 0; i < TREE_NODE_LINKS; i++)
			if (node->keys[i] & TREE_KEY_OF_PROBE)
				node->values[i] = 0;
	links_forget(&tree->overflow, TREE_KEY_OF_PROBE);
}

ALWAYS_INLINE bool link(struct tree *tree, tree_place from, uint32_t key, uint32_t value)
{
	union tree_node *node = &tree->nodes[from];

	for (size_t i = 0; i < TREE_NODE_LINKS; i++) {
		if (node->keys[i] != 0 && node->keys[i] != key)
			continue;
		node->values[i] = value;
		SIGNAL_FENCE();
		node->keys[i] = key;
		return true;
	}
	return links_set(&tree->overflow, from, key, value);
}

/* A new node for the item `ref`, at the end of a link. */
ALWAYS_INLINE tree_place add_node(struct tree *tree, tree_place parent, uint32_t key,
				  profile_ref ref)
{
	if (UNLIKELY(tree->count == tree->capacity) && !grow(tree))
		return TREE_NO_ROOM;
	const tree_place place = tree->count++;

	/* A first read of a fresh page would cost a page fault of its own. */
	tree->nodes[place].keys[0] = 0;
	tree->refs[place] = ref;
	SIGNAL_FENCE();
	return link(tree, parent, key, place) ? place : TREE_NO_ROOM;
}

ALWAYS_INLINE struct writer_room reserve(struct tree *tree, struct writer *writer,
					 enum profile_chunk_type type, size_t size)
{
	return writer_reserve(writer, (struct writer_target){tree->store, type, tree->thread},
			      size);
}

tree_place tree_add_child(struct tree *tree, tree_place parent, profile_ref site)
{
	const struct profile_node node = {tree->refs[parent], site};

	if (node.parent == 0)
		return TREE_NO_ROOM;
	const struct writer_room room =
		reserve(tree, &tree->stacks, PROFILE_CHUNK_NODES, sizeof(node));

	if (room.item == NULL)
		return TREE_NO_ROOM;
	*(struct profile_node *)room.item = node;
	writer_publish(room, sizeof(node));
	return add_node(tree, parent, site, room.ref);
}

/* The figures are zero already, and stay untouched: see writer_publish. */
ALWAYS_INLINE profile_ref add_counters(struct tree *tree, profile_ref node, struct leaf leaf,
				       uint8_t flags)
{
	const bool allocates = leaf.type == PROFILE_CHUNK_ALLOCATIONS;
	const bool is_timed = leaf.type == PROFILE_CHUNK_TIMES;
	const size_t size = allocates  ? sizeof(struct profile_allocations)
			    : is_timed ? sizeof(struct profile_times)
				       : sizeof(struct profile_calls);
	const struct writer_room room = reserve(tree,
						allocates  ? &tree->allocations
						: is_timed ? &tree->times
							   : &tree->calls,
						leaf.type, size);
	struct profile_calls *calls = room.item;

	if (calls == NULL)
		return 0;
	calls->node = node;
	calls->probe = leaf.probe;
	if (allocates) {
		((struct profile_allocations *)room.item)->size_class = leaf.size_class;
		((struct profile_allocations *)room.item)->flags = flags;
	}
	writer_publish(room, size);
	return room.ref;
}

static profile_ref add_to_shelf(struct tree *tree, tree_place place, struct leaf leaf)
{
	tree_place shelf = tree_follow(tree, place, leaf_key(leaf));

	if (shelf == TREE_NO_ROOM)
		shelf = add_node(tree, place, leaf_key(leaf), 0);
	if (shelf == TREE_NO_ROOM)
		return 0;
	return tree->nodes[shelf].by_class[leaf_class(leaf) % TREE_SHELF_CLASSES] =
		       add_counters(tree, tree->refs[place], leaf, 0);
}

profile_ref tree_add_counters(struct tree *tree, tree_place place, struct leaf leaf)
{
	if (tree->refs[place] == 0)
		return 0;
	if (leaf.type == PROFILE_CHUNK_ALLOCATIONS)
		return add_to_shelf(tree, place, leaf);
	const profile_ref ref = add_counters(tree, tree->refs[place], leaf, 0);

	return ref != 0 && link(tree, place, leaf_key(leaf), ref) ? ref : 0;
}

profile_ref tree_frees_for(struct tree *tree, profile_ref counters)
{
	/* Found by the ref alone, so as not to read the line that the other keeps writing. */
	profile_ref ref = links_find(&tree->overflow, counters, KEY_OF_FREES);

	if (LIKELY(ref != 0))
		return ref;
	const struct profile_allocations *theirs = store_item(tree->store, counters);

	ref = add_counters(
		tree, counters,
		(struct leaf){PROFILE_CHUNK_ALLOCATIONS, theirs->calls.probe, theirs->size_class},
		PROFILE_FREES_FOR_OTHER);
	return ref != 0 && links_set(&tree->overflow, counters, KEY_OF_FREES, ref) ? ref : 0;
}
