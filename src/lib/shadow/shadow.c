#include "shadow/shadow.h"

#include "os/vm.h"

#include "base/hit_path.h"

/* A region is dense with this many blocks, when their sparse entries near the size of its cells. */
#define DENSE_BLOCKS 256U
/* A block reaches this level of the sparse trie only if eight others lie in the same KiB. */
#define DENSE_LEVEL 4
/* A region is busy after this many frees. Cells then pay in time, though not in memory. */
#define BUSY_FREES 128U
/* So only this many regions get cells for being busy, and beyond that one in BUSY_SHARE. */
#define BUSY_REGIONS 128U
#define BUSY_SHARE 8U

struct shadow *shadow_new(bool has_exclusive_cells, const bool *is_widely_spaced)
{
	struct shadow *shadow = vm_map(sizeof(*shadow));

	if (shadow != NULL) {
		shadow->has_exclusive_cells = has_exclusive_cells;
		shadow->is_widely_spaced = is_widely_spaced;
	}
	return shadow;
}

void shadow_delete(struct shadow *shadow)
{
	shared_arena_deinit(&shadow->nodes);
	shared_arena_deinit(&shadow->cells);
	vm_unmap(shadow, sizeof(*shadow));
}

/* NULL if the region has no cells, or none for such an address. */
ALWAYS_INLINE profile_u64 *cell_of(const struct shadow *shadow, const struct shadow_region *region,
				   uintptr_t address)
{
	profile_u64 *cells = LOAD_ACQUIRE(region->cells.to);

	if (cells == NULL || (shadow->has_exclusive_cells && address % SHADOW_ALIGNMENT != 0))
		return NULL;
	return cells + cell_index(region, address);
}

/* ---- Giving a region cells ---- */

struct region_of_shadow {
	struct shadow *shadow;
	struct shadow_region *region;
};

static void drop_fast_cells(struct shadow *shadow, struct shadow_region *region)
{
	const uintptr_t start = (uintptr_t)region_start(region);

	(void)EXCHANGE(region->fast_cells.to, NULL);
	(void)COMPARE_AND_SWAP(shadow->shortcuts[shadow_root(start)].last_address,
			       start + SHADOW_LAST_OFFSET, 0);
}

/* A shortcut is never given to a second region, so a reader needs no lock for its two words. */
static void publish_fast_cells(struct shadow *shadow, struct shadow_region *region,
			       profile_u64 *cells)
{
	const uintptr_t start = (uintptr_t)region_start(region);
	const unsigned shift = region_shift(region);
	struct shadow_shortcut *shortcut = &shadow->shortcuts[shadow_root(start)];

	STORE_RELEASE(region->fast_cells.to, cells);
	if (!COMPARE_AND_SWAP(shortcut->origin, 0,
			      (uintptr_t)cells - (start >> shift) * sizeof(*cells) + shift))
		return;
	(void)EXCHANGE(shortcut->last_address, start + SHADOW_LAST_OFFSET);
	if (LOAD_ACQUIRE(region->fast_cells.to) == NULL)
		drop_fast_cells(shadow, region);
}

/* Keeps shadow_cell_fast's promise for a sparse block: its cell must not be 0. */
static void mark_sparse(void *context, uintptr_t address, struct block block)
{
	const struct region_of_shadow *where = context;
	profile_u64 *cell = cell_of(where->shadow, where->region, address);

	(void)block;
	if (cell == NULL || COMPARE_AND_SWAP(*cell, 0, CELL_SEE_SPARSE))
		return;
	const uint64_t other = LOAD_ACQUIRE(*cell);

	/* Two blocks are closer than the spacing promised, and the other's free will clear the
	 * cell. */
	if (cell_unpack(other).counters != 0 && !cell_holds(other, address))
		drop_fast_cells(where->shadow, where->region);
}

COLD static void give_cells(struct shadow *shadow, struct shadow_region *region)
{
	const uint8_t shift = LOAD_ACQUIRE(*shadow->is_widely_spaced) ? 5 : 4;
	const size_t bytes = (SHADOW_REGION_BYTES >> shift) * sizeof(profile_u64);

	if (!COMPARE_AND_SWAP(region->key, region_start(region), region_start(region) + shift))
		return;
	profile_u64 *cells = shared_arena_alloc(&shadow->cells, bytes, PAGE_BYTES);

	if (cells == NULL) {
		STORE_RELEASE(region->key, region_start(region));
		return;
	}
	/* A cell is read before it is written, which on a fresh page would cost two faults. */
	for (size_t at = 0; at < bytes; at += PAGE_BYTES)
		cells[at / sizeof(*cells)] = 0;
	/* A sparse block is marked either below, or by its own put once that sees the cells. */
	(void)EXCHANGE(region->cells.to, cells);
	if (!shadow->has_exclusive_cells)
		return;
	sparse_visit(region, (uintptr_t)region_start(region), SHADOW_REGION_BYTES, mark_sparse,
		     &(struct region_of_shadow){shadow, region});
	publish_fast_cells(shadow, region, cells);
}

/* Judged by an eighth of its cells. A torn read is good enough for that. */
static bool has_dense_cells(const struct shadow_region *region)
{
	const volatile profile_u64 *cells = region != NULL ? LOAD_ACQUIRE(region->cells.to) : NULL;
	size_t blocks = 0;

	for (size_t i = 0; cells != NULL && i < SHADOW_REGION_BYTES >> region_shift(region); i++)
		if (i / 64 % 8 == 4)
			blocks += cells[i] != 0;
		else
			i += 63;
	return blocks >= DENSE_BLOCKS / 8;
}

static bool deserves_cells(struct shadow *shadow, const struct shadow_region *region, int level)
{
	if (level >= DENSE_LEVEL || LOAD_ACQUIRE(region->sparse_count) >= DENSE_BLOCKS)
		return true;
	if (LOAD_ACQUIRE(region->sparse_frees) < BUSY_FREES ||
	    LOAD_ACQUIRE(shadow->busy_region_count) >=
		    BUSY_REGIONS + LOAD_ACQUIRE(shadow->region_count) / BUSY_SHARE)
		return false;
	FETCH_ADD(shadow->busy_region_count, 1);
	return true;
}

/* Links `fresh` in, unless its region is there already. Returns the one that is. */
static struct shadow_region *link_region(struct shadow *shadow, struct shadow_region *fresh)
{
	const uintptr_t address = (uintptr_t)fresh->key;
	struct shadow_region **link = &shadow->roots.regions[shadow_root(address)].to;

	for (uint64_t path = shadow_path(address);; path <<= 2) {
		if (LOAD_ACQUIRE(*link) == NULL && COMPARE_AND_SWAP(*link, NULL, fresh))
			return fresh;
		if (region_holds(*link, address))
			return *link;
		link = &(*link)->children[path >> 62].to;
	}
}

COLD static struct shadow_region *add_region(struct shadow *shadow, uintptr_t address,
					     bool is_small)
{
	struct shadow_region *fresh = shared_arena_alloc(&shadow->nodes, sizeof(*fresh), 16);

	if (fresh == NULL)
		return NULL;
	fresh->key = ROUND_DOWN(address, SHADOW_REGION_BYTES);

	struct shadow_region *region = link_region(shadow, fresh);

	FETCH_ADD(shadow->region_count, region == fresh);
	/* A heap that grows out of a dense region is likely to fill the next as well. */
	if (is_small && (has_dense_cells(shadow_region_of(shadow, address - SHADOW_REGION_BYTES)) ||
			 has_dense_cells(shadow_region_of(shadow, address + SHADOW_REGION_BYTES))))
		give_cells(shadow, region);
	return region;
}

/* ---- Putting and taking ---- */

ALWAYS_INLINE struct block take_from(struct shadow_region *region, profile_u64 *cell,
				     uintptr_t address)
{
	const uint64_t value = cell != NULL ? LOAD_ACQUIRE(*cell) : 0;

	if (LIKELY(cell_holds(value, address))) {
		STORE_RELEASE(*cell, 0);
		return cell_unpack(value);
	}
	const struct block block = LOAD_ACQUIRE(region->sparse_count) != 0
					   ? sparse_take(region, address)
					   : (struct block){0};

	if (value == CELL_SEE_SPARSE && block.counters != 0)
		STORE_RELEASE(*cell, 0);
	return block;
}

struct block shadow_take(struct shadow *shadow, uintptr_t address)
{
	struct shadow_region *region = shadow_region_of(shadow, address);

	return region != NULL ? take_from(region, cell_of(shadow, region, address), address)
			      : (struct block){0};
}

static bool put_sparse(struct shadow *shadow, struct shadow_region *region, uintptr_t address,
		       struct block block)
{
	const int level = sparse_put(region, &shadow->nodes, address, block);

	if (level < 0)
		return false;
	if (LOAD_ACQUIRE(region->cells.to) == NULL) {
		if (block.size <= CELL_MAX_SIZE && deserves_cells(shadow, region, level))
			give_cells(shadow, region);
	} else if (shadow->has_exclusive_cells) {
		mark_sparse(&(struct region_of_shadow){shadow, region}, address, block);
	}
	return true;
}

bool shadow_put(struct shadow *shadow, uintptr_t address, struct block block,
		struct block *displaced)
{
	const bool is_small = block.size <= CELL_MAX_SIZE;
	struct shadow_region *region = shadow_region_of(shadow, address);

	*displaced = (struct block){0};
	if (UNLIKELY(region == NULL) && (region = add_region(shadow, address, is_small)) == NULL)
		return false;
	profile_u64 *cell = cell_of(shadow, region, address);

	*displaced = take_from(region, cell, address);
	if (cell != NULL && is_small && COMPARE_AND_SWAP(*cell, 0, cell_pack(address, block)))
		return true;
	return put_sparse(shadow, region, address, block);
}

bool shadow_holds(const struct shadow *shadow, uintptr_t address)
{
	const struct shadow_region *region = shadow_region_of(shadow, address);
	profile_u64 *cell = region != NULL ? cell_of(shadow, region, address) : NULL;

	return (cell != NULL && cell_holds(LOAD_ACQUIRE(*cell), address)) ||
	       (region != NULL && sparse_find(region, address) != NULL);
}

struct group_taker {
	struct shadow *shadow;
	uint32_t owner;
	block_visitor *taken;
	void *context;
};

static void take_if_owned(void *context, uintptr_t address, struct block block)
{
	const struct group_taker *taker = context;

	if (block.owner == taker->owner &&
	    (block = shadow_take(taker->shadow, address)).counters != 0)
		taker->taken(taker->context, address, block);
}

void shadow_take_group(struct shadow *shadow, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context)
{
	const uintptr_t start = (group - 1) * SHADOW_GROUP_BYTES;
	const struct shadow_region *region = shadow_region_of(shadow, start);
	struct group_taker taker = {shadow, owner, taken, context};

	if (region == NULL)
		return;
	const volatile profile_u64 *cells = LOAD_ACQUIRE(region->cells.to);

	for (size_t i = cell_index(region, start);
	     cells != NULL && i <= cell_index(region, start + SHADOW_GROUP_BYTES - 1); i++) {
		const uint64_t cell = cells[i];

		if (cell != 0)
			take_if_owned(&taker, (uintptr_t)cell_address(region, i, cell),
				      cell_unpack(cell));
	}
	if (LOAD_ACQUIRE(region->sparse_count) != 0)
		sparse_visit(region, start, SHADOW_GROUP_BYTES, take_if_owned, &taker);
}
