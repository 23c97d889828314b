/*
 * One thread's calling-context tree: a node for each distinct stack, with counters under it. Nodes
 * and counters are items of the profile; the edges that find them are in private memory.
 *
 * A node holds its first few edges itself, and nodes lie in the order in which they were added, so
 * a path is mostly read in sequence. Further edges go to a hash table. An update that is left by
 * longjmp loses at most an edge, which costs a duplicate item. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "writer/chunk_writer.h"
#include "writer/edge_table.h"
#include "writer/item_index.h"

#define CCT_NODE_EDGES 4
#define CCT_COUNTER_TYPES (PROFILE_CHUNK_ALLOCATIONS + 1)
/* A key is a site's ref, or a probe's with this bit, which no ref has. */
#define CCT_KEY_OF_PROBE (1U << 31)
/* Keys that no site has, for the records that heap/ keeps by probe and by counters. */
#define CCT_KEY_OF_FAULTS 1U
#define CCT_KEY_OF_INHERITED 2U
#define CCT_BUCKETS_PER_NODE 8U
/* Sizes above 2^61 share their counters. */
#define CCT_LAST_BUCKET 63U

_Static_assert(
	sizeof(struct profile_probe) / PROFILE_REF_BYTES >= CCT_LAST_BUCKET / CCT_BUCKETS_PER_NODE,
	"the keys of a probe's bucket nodes are refs within its record, which has texts too");

/* The number of a node in its tree. Roots have their enum profile_root. */
typedef uint32_t node_id;
#define CCT_NO_ROOM ((node_id)0)

union cct_node {
	struct {
		uint32_t keys[CCT_NODE_EDGES];
		uint32_t values[CCT_NODE_EDGES];
	};
	/* A bucket node: an allocator's counters at one stack, for eight size classes. */
	profile_ref by_bucket[CCT_BUCKETS_PER_NODE];
};

struct cct {
	union cct_node *nodes;
	profile_ref *refs; /* each node's item; 0 for a bucket node */
	uint32_t count, capacity;

	profile_ref thread;
	uint32_t writer;     /* see struct item_owner */
	uint32_t dead_nodes; /* about how many bucket nodes were earlier thread records' */
	struct store *store;
	struct edge_table overflow;
	struct chunk_writer stacks;
	struct chunk_writer counters[CCT_COUNTER_TYPES]; /* by enum profile_chunk_type */
	struct chunk_writer lifetimes;
};

/* Starts a zeroed or used tree afresh. Its old node ids then lead to CCT_NO_ROOM. */
bool cct_init(struct cct *cct, struct store *store, struct item_owner owner);

/* Keeps the stacks, and starts new counters for another thread record. */
void cct_hand_over(struct cct *cct, struct item_owner owner);

/* Where the edge `key` of a node leads, or 0. */
ALWAYS_INLINE uint32_t cct_follow(const struct cct *cct, node_id node, uint32_t key)
{
	const union cct_node *from = &cct->nodes[node];
	uint32_t value = 0;

	/*
	 * Which edge matches follows the program's control flow, so a branch here would mispredict
	 * wherever the program's did.
	 */
#pragma GCC unroll 4
	for (size_t i = 0; i < CCT_NODE_EDGES; i++)
		value = cpu_select_if_equal(&from->keys[i], key, &from->values[i], value);
	return LIKELY(value != 0) || from->keys[CCT_NODE_EDGES - 1] == 0
		       ? value
		       : edge_table_find(&cct->overflow, node, key);
}

node_id cct_add_child(struct cct *cct, node_id parent, profile_ref site);

ALWAYS_INLINE node_id cct_child(struct cct *cct, node_id parent, profile_ref site)
{
	const node_id child = cct_follow(cct, parent, site);

	return LIKELY(child != 0) ? child : cct_add_child(cct, parent, site);
}

/* Which counters, of those at one node. A probe's are all of one type. */
struct leaf {
	enum profile_chunk_type type;
	profile_ref probe;
	uint8_t bucket; /* an allocation's size class, else 0 */
};

ALWAYS_INLINE uint32_t leaf_bucket(struct leaf leaf)
{
	return MIN_OF(leaf.bucket, CCT_LAST_BUCKET);
}

ALWAYS_INLINE uint32_t leaf_key(struct leaf leaf)
{
	return CCT_KEY_OF_PROBE + leaf.probe + leaf_bucket(leaf) / CCT_BUCKETS_PER_NODE;
}

profile_ref cct_add_counters(struct cct *cct, node_id node, struct leaf leaf);

/* The ref of the counters, or 0 if there is no room for them. */
ALWAYS_INLINE profile_ref cct_counters(struct cct *cct, node_id node, struct leaf leaf)
{
	uint32_t found = cct_follow(cct, node, leaf_key(leaf));

	if (leaf.type == PROFILE_CHUNK_ALLOCATIONS)
		found = cct->nodes[found].by_bucket[leaf_bucket(leaf) % CCT_BUCKETS_PER_NODE];
	return LIKELY(found != 0) ? found : cct_add_counters(cct, node, leaf);
}

/* The same for the counters in which this thread adds up its frees of another's blocks. */
profile_ref cct_frees_for(struct cct *cct, profile_ref counters);
/* This thread's sums for blocks of `counters` with lifetimes in that bucket; NULL without room. */
struct profile_lifetimes *cct_lifetimes_for(struct cct *cct, profile_ref counters, uint32_t bucket);
