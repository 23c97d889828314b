#include "writer/cct.h"

#include "format/counter_types.h"
#include "format/memory_format.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define FIRST_NODES 4096U
/* Only used nodes cost memory, so a tree grows in long strides and is seldom copied. */
#define MANY_NODES (1U << 20)
#define MAX_NODES (SIZE_MAX > UINT32_MAX ? 1U << 30 : 1U << 24)
#define NODE_BYTES (sizeof(union cct_node) + sizeof(profile_ref))
/* No probe has this key. Its edges start at a ref rather than at a node. */
#define KEY_OF_FREES CCT_KEY_OF_PROBE
/* Likewise, plus a bucket: these refs lie in the header. */
#define KEY_OF_LIFETIMES (CCT_KEY_OF_PROBE + 1)

COLD static bool grow(struct cct *cct)
{
	const struct cct old = *cct;

	if (old.capacity >= MAX_NODES)
		return false;
	const uint32_t capacity =
		MAX_OF(old.capacity * (old.capacity < MANY_NODES ? 16 : 2), FIRST_NODES);
	union cct_node *nodes =
		(capacity < MANY_NODES ? vm_map : vm_map_dense)(capacity * NODE_BYTES);

	if (nodes == NULL)
		return false;
	__builtin_memcpy(nodes, old.nodes, old.count * sizeof(*nodes));
	__builtin_memcpy(nodes + capacity, old.refs, old.count * sizeof(*old.refs));
	cct->nodes = nodes;
	cct->refs = (profile_ref *)(nodes + capacity);
	SIGNAL_FENCE();
	cct->capacity = capacity;
	vm_unmap(old.nodes, old.capacity * NODE_BYTES);
	return true;
}

bool cct_init(struct cct *cct, struct store *store, struct item_owner owner)
{
	/* The mapping stays, since an interrupted hit may still hold an old node id. */
	if (cct->capacity != 0)
		vm_zero(cct->nodes, cct->capacity * NODE_BYTES);
	else if (!grow(cct))
		return false;
	edge_table_clear(&cct->overflow);
	for (cct->count = 0; cct->count < PROFILE_ROOT_LIMIT; cct->count++)
		cct->refs[cct->count] = cct->count;
	cct->store = store;
	cct->stacks = (struct chunk_writer){0};
	cct_hand_over(cct, owner);
	return true;
}

void cct_hand_over(struct cct *cct, struct item_owner owner)
{
	cct->thread = owner.thread;
	cct->writer = owner.writer;
	cct->dead_nodes = 0;
	for (uint32_t i = PROFILE_ROOT_LIMIT; i < cct->count; i++)
		cct->dead_nodes += cct->refs[i] == 0;
	cct->lifetimes.chunk = NULL;
	for (size_t i = 0; i < CCT_COUNTER_TYPES; i++)
		cct->counters[i].chunk = NULL;
	for (union cct_node *node = cct->nodes; node < cct->nodes + cct->count; node++)
		for (size_t i = 0; i < CCT_NODE_EDGES; i++)
			if (node->keys[i] & CCT_KEY_OF_PROBE)
				node->values[i] = 0;
	edge_table_forget(&cct->overflow, CCT_KEY_OF_PROBE);
}

ALWAYS_INLINE bool add_edge(struct cct *cct, node_id from, uint32_t key, uint32_t value)
{
	union cct_node *node = &cct->nodes[from];

	for (size_t i = 0; i < CCT_NODE_EDGES; i++) {
		if (node->keys[i] != 0 && node->keys[i] != key)
			continue;
		node->values[i] = value;
		SIGNAL_FENCE();
		node->keys[i] = key;
		return true;
	}
	return edge_table_set(&cct->overflow, from, key, value);
}

/* A new node for the item `ref`, at the end of an edge. */
ALWAYS_INLINE node_id add_node(struct cct *cct, node_id parent, uint32_t key, profile_ref ref)
{
	if (UNLIKELY(cct->count == cct->capacity) && !grow(cct))
		return CCT_NO_ROOM;
	const node_id node = cct->count++;

	/* A first read of a fresh page would cost a page fault of its own. */
	cct->nodes[node].keys[0] = 0;
	cct->refs[node] = ref;
	SIGNAL_FENCE();
	return add_edge(cct, parent, key, node) ? node : CCT_NO_ROOM;
}

ALWAYS_INLINE struct writer_room reserve(struct cct *cct, struct chunk_writer *writer,
					 enum profile_chunk_type type, size_t size)
{
	return writer_reserve(writer, (struct writer_target){cct->store, type, cct->thread}, size);
}

ALWAYS_INLINE profile_ref append_node(struct cct *cct, struct profile_node item)
{
	const struct writer_room room =
		reserve(cct, &cct->stacks, PROFILE_CHUNK_NODES, sizeof(item));

	if (room.item == NULL)
		return 0;
	*(struct profile_node *)room.item = item;
	writer_publish(room, sizeof(item));
	return room.ref;
}

static profile_ref find_or_append_node(struct cct *cct, struct profile_node item)
{
	const struct profile_index_key key =
		index_key_of_item(PROFILE_CHUNK_NODES, 0, item.parent, item.site);
	profile_ref ref = index_find(key);

	if (ref == 0)
		(void)index_add(key, ref = append_node(cct, item));
	return ref;
}

node_id cct_add_child(struct cct *cct, node_id parent, profile_ref site)
{
	const struct profile_node item = {cct->refs[parent], site};

	if (item.parent == 0)
		return CCT_NO_ROOM;
	/* A node must lie after its parent, which may be in a later chunk of another thread. */
	if (UNLIKELY(item.parent > cct->stacks.chunk_ref + (PROFILE_CHUNK_HEAD + cct->stacks.room) /
								   PROFILE_REF_BYTES))
		cct->stacks.chunk = NULL;
	const profile_ref ref =
		LIKELY(cct->writer == 0) ? append_node(cct, item) : find_or_append_node(cct, item);

	return ref != 0 ? add_node(cct, parent, site, ref) : CCT_NO_ROOM;
}

static struct profile_index_key key_of_counters(const struct cct *cct, enum profile_chunk_type type,
						uint32_t detail, uint64_t rest)
{
	return index_key_of_counters(type, detail, (struct item_owner){cct->thread, cct->writer},
				     rest);
}

/* The figures are zero already, and stay untouched: see writer_publish. */
ALWAYS_INLINE profile_ref append_counters(struct cct *cct, profile_ref node, struct leaf leaf,
					  uint8_t flags)
{
	const bool allocates = leaf.type == PROFILE_CHUNK_ALLOCATIONS;
	const size_t size = counter_item_size(leaf.type);
	const struct writer_room room = reserve(cct, &cct->counters[leaf.type], leaf.type, size);
	struct profile_calls *calls = room.item;

	if (calls == NULL)
		return 0;
	calls->node = node;
	calls->probe = leaf.probe;
	if (allocates) {
		((struct profile_allocations *)room.item)->size_class = leaf.bucket;
		((struct profile_allocations *)room.item)->flags = flags;
	}
	writer_publish(room, size);
	return room.ref;
}

static profile_ref find_or_append_counters(struct cct *cct, profile_ref node, struct leaf leaf,
					   uint8_t flags)
{
	const struct profile_index_key key = key_of_counters(
		cct, leaf.type, (uint32_t)leaf.bucket << 8 | flags, index_pair(node, leaf.probe));
	profile_ref ref = index_find(key);

	if (ref == 0)
		(void)index_add(key, ref = append_counters(cct, node, leaf, flags));
	return ref;
}

ALWAYS_INLINE profile_ref add_counters(struct cct *cct, profile_ref node, struct leaf leaf,
				       uint8_t flags)
{
	return LIKELY(cct->writer == 0) ? append_counters(cct, node, leaf, flags)
					: find_or_append_counters(cct, node, leaf, flags);
}

static profile_ref add_to_bucket_node(struct cct *cct, node_id node, struct leaf leaf)
{
	node_id bucket_node = cct_follow(cct, node, leaf_key(leaf));

	if (bucket_node == CCT_NO_ROOM)
		bucket_node = add_node(cct, node, leaf_key(leaf), 0);
	if (bucket_node == CCT_NO_ROOM)
		return 0;
	return cct->nodes[bucket_node].by_bucket[leaf_bucket(leaf) % CCT_BUCKETS_PER_NODE] =
		       add_counters(cct, cct->refs[node], leaf, 0);
}

profile_ref cct_add_counters(struct cct *cct, node_id node, struct leaf leaf)
{
	if (cct->refs[node] == 0)
		return 0;
	if (leaf.type == PROFILE_CHUNK_ALLOCATIONS)
		return add_to_bucket_node(cct, node, leaf);
	const profile_ref ref = add_counters(cct, cct->refs[node], leaf, 0);

	return ref != 0 && add_edge(cct, node, leaf_key(leaf), ref) ? ref : 0;
}

profile_ref cct_frees_for(struct cct *cct, profile_ref counters)
{
	/* Found by the ref alone, since reading the counters would take their cache line from their
	 * thread. */
	profile_ref ref = edge_table_find(&cct->overflow, counters, KEY_OF_FREES);

	if (LIKELY(ref != 0))
		return ref;
	const struct profile_allocations *theirs = store_item(cct->store, counters);

	ref = add_counters(
		cct, counters,
		(struct leaf){PROFILE_CHUNK_ALLOCATIONS, theirs->calls.probe, theirs->size_class},
		PROFILE_FREES_FOR_OTHER);
	return ref != 0 && edge_table_set(&cct->overflow, counters, KEY_OF_FREES, ref) ? ref : 0;
}

struct profile_lifetimes *cct_lifetimes_for(struct cct *cct, profile_ref counters, uint32_t bucket)
{
	profile_ref ref = edge_table_find(&cct->overflow, counters, KEY_OF_LIFETIMES + bucket);

	if (LIKELY(ref != 0))
		return store_item(cct->store, ref);
	const struct profile_index_key key =
		key_of_counters(cct, PROFILE_CHUNK_LIFETIMES, 0, index_pair(counters, bucket));

	if (cct->writer != 0 && (ref = index_find(key)) != 0) {
		(void)edge_table_set(&cct->overflow, counters, KEY_OF_LIFETIMES + bucket, ref);
		return store_item(cct->store, ref);
	}
	const struct writer_room room = reserve(cct, &cct->lifetimes, PROFILE_CHUNK_LIFETIMES,
						sizeof(struct profile_lifetimes));
	struct profile_lifetimes *lifetimes = room.item;

	if (lifetimes == NULL)
		return NULL;
	lifetimes->counters = counters;
	lifetimes->bucket = bucket;
	writer_publish(room, sizeof(*lifetimes));
	if (cct->writer != 0)
		(void)index_add(key, room.ref);
	(void)edge_table_set(&cct->overflow, counters, KEY_OF_LIFETIMES + bucket, room.ref);
	return lifetimes;
}
