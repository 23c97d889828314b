/*
 * One heap's live blocks, in a table indexed by address: one cell for every 16 bytes, mapped as it
 * is used. A block takes the cell of the first aligned address inside it, so only its holder ever
 * writes there, and no lock is needed. The few blocks that contain no aligned address go to a
 * plane of cells for their offset. A forked child finds the table empty. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "base/compiler.h"
#include "format/profile_format.h"

#define SHADOW_GRANULARITY 16U
#define BLOCK_OWNER_BITS 19
#define SHADOW_REGION_CELLS ((uintptr_t)1 << 18)
#define BLOCK_DIRECTORY_ENTRIES ((size_t)1 << 15)
/* Planes 1 to 15 are for small unaligned blocks, and the last one holds large blocks' sizes. */
#define SHADOW_SIZE_SUBTABLE SHADOW_GRANULARITY
#define SHADOW_SUBTABLES 32U
#define BLOCK_GROUP_BYTES 1024U

/* A cell, from its lowest bit: the address's offset, the size, the owner, the counters' line. */
#define CELL_SIZE_SHIFT 4
#define CELL_LARGE 0x1fffU
#define CELL_OWNER_SHIFT 17
#define CELL_COUNTERS_SHIFT (CELL_OWNER_SHIFT + BLOCK_OWNER_BITS)
#define REFS_PER_COUNTERS (sizeof(struct profile_allocations) / PROFILE_REF_BYTES)

struct block {
	profile_ref counters; /* 0 for no block */
	uint32_t owner;
	uint64_t size;
};

struct shadow_region {
	uintptr_t key;
	uint64_t *cells;
};

struct shadow {
	struct shadow_region directory[BLOCK_DIRECTORY_ENTRIES];
	bool has_offset_subtables;
	bool never_empties; /* madvise is refused: a forked child or a new run needs another table
			     */
};

struct shadow *shadow_new(void);
void shadow_clear(struct shadow *shadow);

uint64_t *shadow_find_region(struct shadow *shadow, uintptr_t key, bool create);

/* Of the first aligned address from `address` on. */
ALWAYS_INLINE uintptr_t shadow_index(uintptr_t address)
{
	return address / SHADOW_GRANULARITY + (address % SHADOW_GRANULARITY != 0);
}

ALWAYS_INLINE uintptr_t shadow_key(unsigned subtable, uintptr_t index)
{
	return index / SHADOW_REGION_CELLS * SHADOW_SUBTABLES + subtable + 1;
}

ALWAYS_INLINE struct shadow_region *shadow_home(struct shadow *shadow, uintptr_t key)
{
	const uintptr_t spread = key / SHADOW_SUBTABLES + key % SHADOW_SUBTABLES * 1237;

	return &shadow->directory[spread % BLOCK_DIRECTORY_ENTRIES];
}

/* NULL if it is not mapped, and without `create` or without memory stays so. */
ALWAYS_INLINE uint64_t *shadow_cell(struct shadow *shadow, unsigned subtable, uintptr_t index,
				    bool create)
{
	const uintptr_t key = shadow_key(subtable, index);
	const struct shadow_region *home = shadow_home(shadow, key);
	uint64_t *cells = LOAD_ACQUIRE(home->cells);

	if (UNLIKELY(home->key != key || cells == NULL)) {
		cells = shadow_find_region(shadow, key, create);
		if (cells == NULL)
			return NULL;
	}
	return cells + index % SHADOW_REGION_CELLS;
}

/* The cell of an aligned block. NULL for another, or unless that cell is found at the first try. */
ALWAYS_INLINE uint64_t *shadow_cell_fast(struct shadow *shadow, uintptr_t address)
{
	const uintptr_t index = address / SHADOW_GRANULARITY;
	const uintptr_t key = shadow_key(0, index);
	const struct shadow_region *home = shadow_home(shadow, key);
	uint64_t *cells = LOAD_ACQUIRE(home->cells);

	return LIKELY(address % SHADOW_GRANULARITY == 0 && home->key == key && cells != NULL)
		       ? cells + index % SHADOW_REGION_CELLS
		       : NULL;
}

/* Starts to fetch the cell of a block that is about to be put. */
ALWAYS_INLINE void shadow_prefetch(struct shadow *shadow, uintptr_t address)
{
	const uintptr_t index = address / SHADOW_GRANULARITY;
	const uintptr_t cells = (uintptr_t)shadow_home(shadow, shadow_key(0, index))->cells;

	__builtin_prefetch((const void *)(cells + index % SHADOW_REGION_CELLS * sizeof(uint64_t)));
}

ALWAYS_INLINE uint64_t cell_pack(uintptr_t address, struct block block)
{
	return address % SHADOW_GRANULARITY | MIN_OF(block.size, CELL_LARGE) << CELL_SIZE_SHIFT |
	       (uint64_t)block.owner << CELL_OWNER_SHIFT |
	       (uint64_t)(block.counters / REFS_PER_COUNTERS) << CELL_COUNTERS_SHIFT;
}

ALWAYS_INLINE struct block cell_unpack(uint64_t cell)
{
	return (struct block){
		.counters = (profile_ref)((cell >> CELL_COUNTERS_SHIFT) * REFS_PER_COUNTERS),
		.owner = (uint32_t)(cell >> CELL_OWNER_SHIFT) & ((1U << BLOCK_OWNER_BITS) - 1),
		.size = cell >> CELL_SIZE_SHIFT & CELL_LARGE,
	};
}

/* Reads by writing: on a fresh page, a plain read would cost a page fault of its own. */
ALWAYS_INLINE bool cell_is_empty(uint64_t *cell)
{
	return cpu_load_for_write((uint32_t *)cell + 1) == 0;
}

/* For a block below CELL_LARGE bytes. False, with nothing changed, unless the cell is empty. */
ALWAYS_INLINE bool cell_try_put(uint64_t *cell, uintptr_t address, struct block block)
{
	if (UNLIKELY(!cell_is_empty(cell)))
		return false;
	*cell = cell_pack(address, block);
	return true;
}

/* Whether the cell has all there is to know of a block at `address`. */
ALWAYS_INLINE bool cell_holds_small(uint64_t cell, uintptr_t address)
{
	return cell != 0 && (cell ^ address) % SHADOW_GRANULARITY == 0 &&
	       cell_unpack(cell).size != CELL_LARGE;
}

/* Gets each block that a change to the table shows to be dead. */
typedef void block_visitor(void *context, uintptr_t address, struct block block);

/* False when there is no memory. */
bool shadow_put(struct shadow *shadow, uintptr_t address, struct block block,
		block_visitor *displaced, void *context);

bool shadow_holds(struct shadow *shadow, uintptr_t address);

struct block shadow_take_slow(struct shadow *shadow, uintptr_t address);

/* Removes and returns the block that starts at `address`, if there is one. */
ALWAYS_INLINE struct block shadow_take(struct shadow *shadow, uintptr_t address)
{
	uint64_t *cell = shadow_cell(shadow, 0, shadow_index(address), false);

	if (UNLIKELY(cell == NULL || *cell == 0 || (*cell ^ address) % SHADOW_GRANULARITY != 0))
		return LOAD_ACQUIRE(shadow->has_offset_subtables)
			       ? shadow_take_slow(shadow, address)
			       : (struct block){0};
	const struct block block = cell_unpack(*cell);

	if (UNLIKELY(block.size == CELL_LARGE))
		return shadow_take_slow(shadow, address);
	*cell = 0;
	return block;
}

/* Names a run of neighbouring cells, among them that block's. Never 0. */
uintptr_t shadow_group(uintptr_t address, uint64_t size);

/* Removes the blocks of `owner` from a group. */
void shadow_take_group(struct shadow *shadow, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context);
