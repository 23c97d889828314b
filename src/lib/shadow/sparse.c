#include "shadow/sparse.h"

#include "base/hit_path.h"

#define BYTE_ONES 0x0101010101010101U
#define BYTE_TOPS 0x8080808080808080U
#define BRANCH_BITS 2

struct sparse_entry {
	struct sparse_node *node; /* NULL for none */
	size_t index;
};

ALWAYS_INLINE uint8_t tag_of(uint16_t offset)
{
	return (uint8_t)(offset * 0x9e3779b1U >> 24) | 1;
}

/* The top bit of each byte that equals `tag`, and perhaps of some above such a byte. */
ALWAYS_INLINE uint64_t bytes_equal(const struct sparse_node *node, uint8_t tag)
{
	/* Each byte is read whole, and no more is needed. */
	const uint64_t difference =
		*(const volatile profile_u64 *)&node->tags.all ^ tag * BYTE_ONES;

	return (difference - BYTE_ONES) & ~difference & BYTE_TOPS;
}

ALWAYS_INLINE size_t lowest_byte(uint64_t matches)
{
	const uint32_t low = (uint32_t)matches;

	return (size_t)(low != 0 ? __builtin_ctz(low)
				 : 32 + __builtin_ctz((uint32_t)(matches >> 32))) /
	       8;
}

ALWAYS_INLINE size_t branch_of(uint16_t path)
{
	return path >> (SHADOW_REGION_BITS - BRANCH_BITS);
}

ALWAYS_INLINE struct sparse_entry search(const struct shadow_region *region, uintptr_t address)
{
	const uint16_t offset = (uint16_t)address;
	struct sparse_node *node = LOAD_ACQUIRE(region->sparse.to);

	for (uint16_t path = offset; node != NULL; path = (uint16_t)(path << BRANCH_BITS)) {
		for (uint64_t found = bytes_equal(node, tag_of(offset)); found != 0;
		     found &= found - 1) {
			const size_t i = lowest_byte(found);

			/* In this order: the counters are written last, so the offset is theirs. */
			if (LOAD_ACQUIRE(node->blocks[i].counters) != 0 &&
			    LOAD_ACQUIRE(node->offsets[i]) == offset)
				return (struct sparse_entry){node, i};
		}
		node = LOAD_ACQUIRE(node->children[branch_of(path)].to);
	}
	return (struct sparse_entry){0};
}

const struct block *sparse_find(const struct shadow_region *region, uintptr_t address)
{
	const struct sparse_entry entry = search(region, address);

	return entry.node != NULL ? &entry.node->blocks[entry.index] : NULL;
}

struct block sparse_take(struct shadow_region *region, uintptr_t address)
{
	const struct sparse_entry entry = search(region, address);

	if (entry.node == NULL)
		return (struct block){0};
	const struct block block = entry.node->blocks[entry.index];

	STORE_RELEASE(entry.node->blocks[entry.index].counters, 0);
	STORE_RELEASE(entry.node->tags.of[entry.index], 0);
	FETCH_ADD(region->sparse_count, UINT32_MAX);
	STORE_RELEASE(region->sparse_frees, LOAD_ACQUIRE(region->sparse_frees) + 1);
	return block;
}

static bool put_in(struct sparse_node *node, uint16_t offset, struct block block)
{
	for (uint64_t unused = bytes_equal(node, 0); unused != 0; unused &= unused - 1) {
		const size_t i = lowest_byte(unused);

		if (!COMPARE_AND_SWAP(node->tags.of[i], 0, tag_of(offset)))
			continue;
		STORE_RELEASE(node->offsets[i], offset);
		node->blocks[i].owner = block.owner;
		node->blocks[i].size = block.size;
		STORE_RELEASE(node->blocks[i].counters, block.counters);
		return true;
	}
	return false;
}

int sparse_put(struct shadow_region *region, struct shared_arena *arena, uintptr_t address,
	       struct block block)
{
	struct sparse_node **link = &region->sparse.to;
	uint16_t path = (uint16_t)address;

	for (int level = 0;; level++) {
		if (LOAD_ACQUIRE(*link) == NULL)
			(void)COMPARE_AND_SWAP(*link, NULL,
					       shared_arena_alloc(arena, sizeof(**link), 16));
		struct sparse_node *node = LOAD_ACQUIRE(*link);

		if (node == NULL)
			return -1;
		if (put_in(node, (uint16_t)address, block)) {
			/* Also a barrier: see give_cells. */
			FETCH_ADD(region->sparse_count, 1);
			return level;
		}
		link = &node->children[branch_of(path)].to;
		path = (uint16_t)(path << BRANCH_BITS);
	}
}

struct sparse_visitor {
	uintptr_t region, start;
	size_t length;
	block_visitor *visit;
	void *context;
};

/* The node's blocks lie in the `span` bytes from `first`. */
static void visit_from(const struct sparse_visitor *visitor, const struct sparse_node *node,
		       uintptr_t first, size_t span)
{
	if (node == NULL ||
	    (first - visitor->start >= visitor->length && visitor->start - first >= span))
		return;
	for (size_t i = 0; i < SPARSE_ENTRIES; i++) {
		if (LOAD_ACQUIRE(node->blocks[i].counters) == 0)
			continue;
		const struct block block = node->blocks[i];
		const uintptr_t address = visitor->region + LOAD_ACQUIRE(node->offsets[i]);

		if (address - visitor->start < visitor->length)
			visitor->visit(visitor->context, address, block);
	}
	span /= SHADOW_BRANCHES;
	for (size_t i = 0; i < SHADOW_BRANCHES; i++)
		visit_from(visitor, LOAD_ACQUIRE(node->children[i].to), first + i * span, span);
}

void sparse_visit(const struct shadow_region *region, uintptr_t start, size_t length,
		  block_visitor *visit, void *context)
{
	const struct sparse_visitor visitor = {(uintptr_t)region_start(region), start, length,
					       visit, context};

	visit_from(&visitor, LOAD_ACQUIRE(region->sparse.to), visitor.region, SHADOW_REGION_BYTES);
}
