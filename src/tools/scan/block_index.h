/* The live blocks of all heaps in order of address, and the way from a pointer to its block. */
#pragma once

#include "format/profile_format.h"

#include "base/compiler.h"

#define NO_BLOCK UINT32_MAX
/* The graph packs a block's number and an edge's kind into 32 bits. */
#define MAX_BLOCKS ((size_t)1 << 29)

struct live_block {
	uint64_t address, size;
	profile_ref counters;
	uint32_t outer;    /* the block that it lies in, such as a pool's slab; or NO_BLOCK */
	bool is_pooled;    /* of another heap than malloc */
	uint16_t interior; /* as in its heap's options */
};

/* A run of blocks with no wide gap, cut into equal buckets. */
struct block_zone {
	uint64_t start, end;
	unsigned shift;
	uint32_t *firsts; /* by bucket, and one more: the first block that starts in or after it */
};

/* Append to `blocks` of a zeroed index, then call block_index_finish. */
struct block_index {
	struct live_block *blocks; /* an outer block comes before those in it */
	size_t count;
	struct block_zone *zones;
	size_t zone_count;
	uint64_t lowest, span; /* of the addresses in blocks */
};

void block_index_finish(struct block_index *index);
void block_index_deinit(struct block_index *index);

/* An empty block can be pointed at, too. */
static inline uint64_t block_end(const struct live_block *block)
{
	return block->address + MAX_OF(block->size, 1);
}

/* The innermost block that holds the address, or NO_BLOCK. */
uint32_t block_index_find(const struct block_index *index, uint64_t address);

/* The first outermost block that ends above the address, or `count`. */
size_t block_index_first_above(const struct block_index *index, uint64_t address);
