#include "record/tree.h"

#include <sys/mman.h>

#include "common/sys.h"

#include "common/hit_path.h"

#define FIRST_ENTRIES (PAGE_BYTES / sizeof(struct tree_entry))
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
/* A small index is kept sparser, since a collision costs more there than the memory does. */
#define SMALL_INDEX_ENTRIES ((size_t)1 << 16)

static size_t index_bytes(size_t mask)
{
	return (mask + 1) * sizeof(struct tree_entry);
}

static struct tree_entry *map_index(size_t mask)
{
	struct tree_entry *entries = sys_map(index_bytes(mask));

	/* Every page will be touched, at random. */
	if (entries != NULL && index_bytes(mask) >= HUGE_PAGE_BYTES)
		SYS(madvise, entries, index_bytes(mask), MADV_HUGEPAGE);
	if (entries != NULL)
		SYS(madvise, entries, index_bytes(mask), MADV_POPULATE_WRITE);
	return entries;
}

bool tree_init(struct tree *tree, struct store *store, profile_ref thread)
{
	const struct tree old = *tree;
	struct tree_entry *entries = map_index(FIRST_ENTRIES - 1);

	if (entries == NULL)
		return false;
	*tree = (struct tree){
		.entries = entries, .mask = FIRST_ENTRIES - 1, .store = store, .thread = thread};
	sys_unmap(old.entries, index_bytes(old.mask));
	return true;
}

static void put(struct tree_entry *entries, size_t mask, struct tree_entry entry)
{
	size_t i = entry.hash & mask;

	while (entries[i].ref != 0)
		i = (i + 1) & mask;
	entries[i].hash = entry.hash;
	entries[i].parent = entry.parent;
	entries[i].key = entry.key;
	SIGNAL_FENCE();
	entries[i].ref = entry.ref;
}

static bool make_room(struct tree *tree)
{
	const bool is_small = tree->mask < SMALL_INDEX_ENTRIES;
	const size_t old_mask = tree->mask;
	struct tree_entry *old = tree->entries;

	if (tree->count < (is_small ? old_mask / 4 : old_mask / 8 * 5))
		return true;
	const size_t mask = is_small ? old_mask * 4 + 3 : old_mask * 2 + 1;
	struct tree_entry *entries = mask < SIZE_MAX / sizeof(*old) ? map_index(mask) : NULL;

	if (entries == NULL)
		return false;
	for (size_t i = 0; i <= old_mask; i++)
		if (old[i].ref != 0)
			put(entries, mask, old[i]);
	tree->entries = entries;
	SIGNAL_FENCE();
	tree->mask = mask;
	sys_unmap(old, index_bytes(old_mask));
	return true;
}

/* Fills in the item's first bytes, publishes it, and indexes it under `entry`. */
static profile_ref add(struct tree *tree, struct writer *writer, enum profile_chunk_type type,
		       const void *item, size_t size, struct tree_entry entry)
{
	const struct writer_target target = {tree->store, type, tree->thread};

	if (entry.parent == 0 || !make_room(tree))
		return 0;
	void *place = writer_reserve(writer, target, size, &entry.ref);

	if (place == NULL)
		return 0;
	__builtin_memcpy(place, item, size);
	writer_publish(writer, size);
	tree->count++;
	put(tree->entries, tree->mask, entry);
	return entry.ref;
}

profile_ref tree_add_node(struct tree *tree, uint32_t hash, profile_ref parent, profile_ref site)
{
	const struct profile_node node = {parent, site};

	return add(tree, &tree->nodes, PROFILE_CHUNK_NODES, &node, sizeof(node),
		   (struct tree_entry){hash, parent, site, 0});
}

profile_ref tree_add_counters(struct tree *tree, uint32_t hash, profile_ref node, struct leaf leaf)
{
	const bool for_other = leaf.flags & PROFILE_FREES_FOR_OTHER;
	const struct tree_entry entry = {hash, node, for_other ? 0 : leaf.probe, 0};
	const struct profile_calls calls = {.node = node, .probe = leaf.probe};

	if (leaf.type == PROFILE_CHUNK_TIMES) {
		const struct profile_times times = {.calls = calls};

		return add(tree, &tree->times, leaf.type, &times, sizeof(times), entry);
	}
	if (leaf.type == PROFILE_CHUNK_ALLOCATIONS) {
		const struct profile_allocations allocations = {
			.calls = calls, .size_class = leaf.size_class, .flags = leaf.flags};

		return add(tree, &tree->allocations, leaf.type, &allocations, sizeof(allocations),
			   entry);
	}
	return add(tree, &tree->calls, leaf.type, &calls, sizeof(calls), entry);
}
