/*
 * One heap's live blocks, by address. Any thread may put and take without a lock, as long as no two
 * do so for one address. A forked child inherits the blocks. Hit path.
 *
 * The address space is cut into regions of 64 KiB. A region starts with sparse entries, which hold
 * any block and cost memory by the block. Once it is dense or busy it also gets cells: an array
 * with eight bytes for every 16 or 32 of the region, where a small block is found without a search.
 * Blocks that are large, or find their cell taken, stay sparse.
 */
#pragma once

#include "arch/cpu.h"
#include "shadow/sparse.h"

#define SHADOW_ALIGNMENT 16U
#define SHADOW_LAST_OFFSET (SHADOW_REGION_BYTES - SHADOW_ALIGNMENT)
#define SHADOW_GROUP_BYTES 1024U

/* Leads to the fast cells of the first region of a root that got any, without reading the region.
 */
struct shadow_shortcut {
	uintptr_t
		last_address; /* the region's last that is aligned; 0 while there is no shortcut */
	/* Where address 0 would have its cell, plus log2 of the bytes that a cell stands for. */
	uintptr_t origin;
};

struct shadow {
	struct shadow_shortcut shortcuts[SHADOW_ROOTS];
	struct shadow_roots roots;
	/*
	 * Only aligned addresses get cells, so that each cell has one possible writer and needs no
	 * atomic instruction. Without it any address does, and a cell is claimed by
	 * compare-and-swap.
	 */
	bool has_exclusive_cells;
	/* Whether blocks are at least 32 bytes apart, so that the next cells can stand for as many.
	 */
	const bool *is_widely_spaced;
	uint32_t region_count, busy_region_count;
	struct shared_arena nodes, cells;
};

/* NULL without memory. `*is_widely_spaced` must stay valid. */
struct shadow *shadow_new(bool has_exclusive_cells, const bool *is_widely_spaced);

/* No thread may be using it. */
void shadow_delete(struct shadow *shadow);

ALWAYS_INLINE size_t shadow_root(uintptr_t address)
{
	return (address >> SHADOW_REGION_BITS) % SHADOW_ROOTS;
}

/* The branches that lead from a root to the region of `address`, from the highest bits. */
ALWAYS_INLINE uint64_t shadow_path(uintptr_t address)
{
	return (uint64_t)(address >> SHADOW_REGION_BITS) * 0x9e3779b97f4a7c15U;
}

ALWAYS_INLINE bool region_holds(const struct shadow_region *region, uintptr_t address)
{
	return ((uintptr_t)region->key ^ address) < SHADOW_REGION_BYTES;
}

/* NULL if no block was ever put near `address`. */
ALWAYS_INLINE struct shadow_region *shadow_region_of(const struct shadow *shadow, uintptr_t address)
{
	struct shadow_region *region = LOAD_ACQUIRE(shadow->roots.regions[shadow_root(address)].to);

	if (LIKELY(region == NULL || region_holds(region, address)))
		return region;
	for (uint64_t path = shadow_path(address); region != NULL && !region_holds(region, address);
	     path <<= 2)
		region = LOAD_ACQUIRE(region->children[path >> 62].to);
	return region;
}

ALWAYS_INLINE size_t cell_index(const struct shadow_region *region, uintptr_t address)
{
	return address % SHADOW_REGION_BYTES >> region_shift(region) % 32;
}

/*
 * For a shadow with exclusive cells: the cell of `address`, or NULL. If that is 0, no block is at
 * the address, and one of up to CELL_MAX_SIZE bytes may be stored in it with cell_pack.
 */
ALWAYS_INLINE profile_u64 *shadow_cell_fast(const struct shadow *shadow, uintptr_t address)
{
	/* shadow_root, and its product with the size, in one shift. */
	const size_t offset = address / (SHADOW_REGION_BYTES / sizeof(struct shadow_shortcut)) &
			      (sizeof(shadow->shortcuts) - sizeof(struct shadow_shortcut));
	const struct shadow_shortcut *shortcut = (const void *)((char *)shadow->shortcuts + offset);

	if (LIKELY(LOAD_ACQUIRE(shortcut->last_address) == (address | SHADOW_LAST_OFFSET))) {
		const uintptr_t origin = shortcut->origin;
		profile_u64 *cell =
			(profile_u64 *)(ROUND_DOWN(origin, 64) +
					(address >> origin % (8 * WORD_BYTES)) * sizeof(*cell));

		ASSUME(cell != NULL);
		return cell;
	}
	const struct shadow_region *region = shadow_region_of(shadow, address);

	if (UNLIKELY(region == NULL || address % SHADOW_ALIGNMENT != 0))
		return NULL;
	profile_u64 *cells = LOAD_ACQUIRE(region->fast_cells.to);

	return LIKELY(cells != NULL) ? cells + cell_index(region, address) : NULL;
}

/* Whether a cell has the block at `address`. */
ALWAYS_INLINE bool cell_holds(uint64_t cell, uintptr_t address)
{
	return cell >> CELL_COUNTERS_SHIFT != 0 && ((cell ^ address) & CELL_OFFSET_MASK) == 0;
}

/* Whether a cell that is not 0 has the block at `address`, and that owner's bits. */
ALWAYS_INLINE bool cell_is_of(uint64_t cell, uintptr_t address, uint64_t owner_bits)
{
	const uint64_t wanted = (address & CELL_OFFSET_MASK) | owner_bits;

	return ((cell ^ wanted) & (CELL_SEE_SPARSE | CELL_OFFSET_MASK)) == 0;
}

/* Starts to fetch the cell of a block that is about to be put or taken. */
ALWAYS_INLINE void shadow_prefetch(const struct shadow *shadow, uintptr_t address)
{
	const struct shadow_region *region = shadow_region_of(shadow, address);
	const profile_u64 *cells = region != NULL ? LOAD_ACQUIRE(region->cells.to) : NULL;

	if (cells != NULL)
		__builtin_prefetch(cells + cell_index(region, address));
}

/* `displaced` gets the block that was still at this address, if any. False without memory. */
bool shadow_put(struct shadow *shadow, uintptr_t address, struct block block,
		struct block *displaced);

/* Removes and returns the block at `address`, if there is one. */
struct block shadow_take(struct shadow *shadow, uintptr_t address);

bool shadow_holds(const struct shadow *shadow, uintptr_t address);

/* Names the range of addresses that holds `address`. Never 0. */
ALWAYS_INLINE uintptr_t shadow_group(uintptr_t address)
{
	return address / SHADOW_GROUP_BYTES + 1;
}

/* Removes the blocks of `owner` from a group, and gives each to `taken`. */
void shadow_take_group(struct shadow *shadow, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context);
