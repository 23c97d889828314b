/*
 * One heap's live blocks, in a table indexed by address: one cell for every 16 bytes, mapped as it
 * is used. A block takes the cell of the first aligned address inside it, so only its holder ever
 * writes there, and no lock is needed. The few blocks that contain no aligned address go to a
 * plane of cells for their offset. A forked child finds the table empty. Hit path.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

#define BLOCK_GRAIN 16U
#define BLOCK_OWNER_BITS 19
#define BLOCK_PIECE_CELLS ((uintptr_t)1 << 18)
#define BLOCK_DIRECTORY_ENTRIES ((size_t)1 << 15)
/* Planes 1 to 15 are for small unaligned blocks, and the last one holds large blocks' sizes. */
#define BLOCK_SIZE_PLANE BLOCK_GRAIN
#define BLOCK_PLANE_LIMIT 32U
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

struct block_piece {
	uintptr_t key;
	uint64_t *cells;
};

struct blocks {
	struct block_piece directory[BLOCK_DIRECTORY_ENTRIES];
	bool has_offset_planes;
	bool never_empties; /* madvise is refused: a forked child or a new run needs another table
			     */
};

struct blocks *blocks_new(void);
void blocks_clear(struct blocks *blocks);

uint64_t *blocks_find_piece(struct blocks *blocks, uintptr_t key, bool create);

/* Of the first aligned address from `address` on. */
ALWAYS_INLINE uintptr_t blocks_index(uintptr_t address)
{
	return address / BLOCK_GRAIN + (address % BLOCK_GRAIN != 0);
}

ALWAYS_INLINE uintptr_t blocks_key(unsigned plane, uintptr_t index)
{
	return index / BLOCK_PIECE_CELLS * BLOCK_PLANE_LIMIT + plane + 1;
}

ALWAYS_INLINE struct block_piece *blocks_home(struct blocks *blocks, uintptr_t key)
{
	const uintptr_t spread = key / BLOCK_PLANE_LIMIT + key % BLOCK_PLANE_LIMIT * 1237;

	return &blocks->directory[spread % BLOCK_DIRECTORY_ENTRIES];
}

/* NULL if it is not mapped, and without `create` or without memory stays so. */
ALWAYS_INLINE uint64_t *blocks_cell(struct blocks *blocks, unsigned plane, uintptr_t index,
				    bool create)
{
	const uintptr_t key = blocks_key(plane, index);
	const struct block_piece *home = blocks_home(blocks, key);
	uint64_t *cells = LOAD(home->cells);

	if (UNLIKELY(home->key != key || cells == NULL)) {
		cells = blocks_find_piece(blocks, key, create);
		if (cells == NULL)
			return NULL;
	}
	return cells + index % BLOCK_PIECE_CELLS;
}

/* The cell of an aligned block. NULL for another, or unless that cell is found at the first try. */
ALWAYS_INLINE uint64_t *blocks_usual_cell(struct blocks *blocks, uintptr_t address)
{
	const uintptr_t index = address / BLOCK_GRAIN;
	const uintptr_t key = blocks_key(0, index);
	const struct block_piece *home = blocks_home(blocks, key);
	uint64_t *cells = LOAD(home->cells);

	return LIKELY(address % BLOCK_GRAIN == 0 && home->key == key && cells != NULL)
		       ? cells + index % BLOCK_PIECE_CELLS
		       : NULL;
}

/* Starts to fetch the cell of a block that is about to be put. */
ALWAYS_INLINE void blocks_prefetch(struct blocks *blocks, uintptr_t address)
{
	const uintptr_t index = address / BLOCK_GRAIN;
	const uintptr_t cells = (uintptr_t)blocks_home(blocks, blocks_key(0, index))->cells;

	__builtin_prefetch((const void *)(cells + index % BLOCK_PIECE_CELLS * sizeof(uint64_t)));
}

ALWAYS_INLINE uint64_t cell_pack(uintptr_t address, struct block block)
{
	return address % BLOCK_GRAIN | MIN_OF(block.size, CELL_LARGE) << CELL_SIZE_SHIFT |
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
	uint32_t counters = 0;

	__asm__("xadd %0, %1" : "+r"(counters), "+m"(((uint32_t *)cell)[1]) : : "cc", "memory");
	return counters == 0;
}

/* Quick if the block is an ordinary one in an empty cell; else false, with nothing changed. */
ALWAYS_INLINE bool blocks_try_put(struct blocks *blocks, uintptr_t address, struct block block)
{
	if (UNLIKELY(block.size >= CELL_LARGE) ||
	    (UNLIKELY(block.size < BLOCK_GRAIN || LOAD(blocks->has_offset_planes)) &&
	     address % BLOCK_GRAIN != 0))
		return false;
	uint64_t *cell = blocks_cell(blocks, 0, blocks_index(address), true);

	if (UNLIKELY(cell == NULL || !cell_is_empty(cell)))
		return false;
	*cell = cell_pack(address, block);
	return true;
}

/* Gets each block that a change to the table shows to be dead. */
typedef void block_visitor(void *context, uintptr_t address, struct block block);

/* False when there is no memory. */
bool blocks_put(struct blocks *blocks, uintptr_t address, struct block block,
		block_visitor *displaced, void *context);

bool blocks_hold(struct blocks *blocks, uintptr_t address);

struct block blocks_take_any(struct blocks *blocks, uintptr_t address);

/* Removes and returns the block that starts at `address`, if there is one. */
ALWAYS_INLINE struct block blocks_take(struct blocks *blocks, uintptr_t address)
{
	uint64_t *cell = blocks_cell(blocks, 0, blocks_index(address), false);

	if (UNLIKELY(cell == NULL || *cell == 0 || (*cell ^ address) % BLOCK_GRAIN != 0))
		return LOAD(blocks->has_offset_planes) ? blocks_take_any(blocks, address)
						       : (struct block){0};
	const struct block block = cell_unpack(*cell);

	if (UNLIKELY(block.size == CELL_LARGE))
		return blocks_take_any(blocks, address);
	*cell = 0;
	return block;
}

/* Names a run of neighbouring cells, among them that block's. Never 0. */
uintptr_t blocks_group(uintptr_t address, uint64_t size);

/* Removes the blocks of `owner` from a group. */
void blocks_take_group(struct blocks *blocks, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context);
