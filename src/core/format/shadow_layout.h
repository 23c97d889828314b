/*
 * The shadow, the library's table of one heap's live blocks, as it lies in memory. A scanner reads
 * it from outside, so it is the same in 32- and 64-bit processes. lib/shadow/shadow.h explains it.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

#define SHADOW_REGION_BITS 16
#define SHADOW_REGION_BYTES ((uintptr_t)1 << SHADOW_REGION_BITS)
#define SHADOW_ROOTS 16384U
#define SHADOW_BRANCHES 4U
#define SPARSE_ENTRIES 8U

/* A cell, from its lowest bit: the end of the address, the size, the owner, the counters' line. */
#define CELL_SIZE_SHIFT 5
#define CELL_OWNER_SHIFT 18
#define CELL_COUNTERS_SHIFT 36
#define CELL_OFFSET_MASK ((1U << CELL_SIZE_SHIFT) - 1)
#define CELL_MAX_SIZE ((1U << (CELL_OWNER_SHIFT - CELL_SIZE_SHIFT)) - 1)
#define CELL_MAX_OWNER ((1U << (CELL_COUNTERS_SHIFT - CELL_OWNER_SHIFT)) - 1)
/* A cell without counters, which says that its address may be among the sparse entries. */
#define CELL_SEE_SPARSE ((uint64_t)CELL_MAX_OWNER << CELL_OWNER_SHIFT)
#define REFS_PER_COUNTERS (sizeof(struct profile_allocations) / PROFILE_REF_BYTES)

/* Owners from here up are entries of the heap's index of pools; those below are threads. */
#define POOL_OWNERS (1U << 16)

#define SHADOW_POINTER(type)                                                                       \
	union {                                                                                    \
		__typeof__(type) *to;                                                              \
		profile_u64 address;                                                               \
	}

struct block {
	profile_ref counters; /* a struct profile_allocations; 0 for no block */
	uint32_t owner;
	profile_u64 size;
};

/* A node of a trie whose levels each take two more bits of the offset, from the highest. */
struct sparse_node {
	union {
		profile_u64 all;
		uint8_t of[SPARSE_ENTRIES];
	} tags; /* a hash of each entry's offset; 0 while the entry is free */
	uint16_t offsets[SPARSE_ENTRIES];
	SHADOW_POINTER(struct sparse_node) children[SHADOW_BRANCHES];
	profile_u64 unused;
	struct block blocks[SPARSE_ENTRIES];
};

/* The blocks that start in one aligned range of addresses. */
struct shadow_region {
	/* Its first address, plus log2 of the bytes that one cell stands for once it has cells. */
	profile_u64 key;
	SHADOW_POINTER(profile_u64)
	fast_cells; /* `cells`, once they can be used without `sparse` */
	SHADOW_POINTER(profile_u64) cells;
	SHADOW_POINTER(struct sparse_node) sparse;
	SHADOW_POINTER(struct shadow_region) children[SHADOW_BRANCHES]; /* others of its root */
	uint32_t sparse_count;
	uint32_t sparse_frees; /* roughly */
	profile_u64 unused;
};

/* Where a scanner enters a shadow. */
struct shadow_roots {
	SHADOW_POINTER(struct shadow_region) regions[SHADOW_ROOTS];
};

_Static_assert(sizeof(struct sparse_node) == 192, "the same in both word sizes");
_Static_assert(sizeof(struct shadow_region) == 80, "the same in both word sizes");

ALWAYS_INLINE unsigned region_shift(const struct shadow_region *region)
{
	return (uint8_t)region->key;
}

ALWAYS_INLINE uint64_t region_start(const struct shadow_region *region)
{
	return ROUND_DOWN(region->key, SHADOW_REGION_BYTES);
}

/* Counters are aligned to their size, so the low bits of their ref are 0. */
ALWAYS_INLINE uint64_t cell_pack(uintptr_t address, struct block block)
{
	return (address & CELL_OFFSET_MASK) | block.size << CELL_SIZE_SHIFT |
	       (uint64_t)block.owner << CELL_OWNER_SHIFT |
	       block.counters * (((uint64_t)1 << CELL_COUNTERS_SHIFT) / REFS_PER_COUNTERS);
}

ALWAYS_INLINE struct block cell_unpack(uint64_t cell)
{
	return (struct block){
		.counters = (profile_ref)((cell >> CELL_COUNTERS_SHIFT) * REFS_PER_COUNTERS),
		.owner = (uint32_t)(cell >> CELL_OWNER_SHIFT) & CELL_MAX_OWNER,
		.size = cell >> CELL_SIZE_SHIFT & CELL_MAX_SIZE,
	};
}

/* Of the block in the region's cell `index`. */
ALWAYS_INLINE uint64_t cell_address(const struct shadow_region *region, size_t index, uint64_t cell)
{
	return region_start(region) +
	       ((index << region_shift(region)) & ~(size_t)CELL_OFFSET_MASK) +
	       (cell & CELL_OFFSET_MASK);
}
