#include "shadow/shadow.h"

#include <sys/mman.h>

#include "os/syscall.h"

#include "base/hit_path.h"

#define PIECE_BYTES (BLOCK_PIECE_CELLS * sizeof(uint64_t))
/* Two large blocks never start this close together. */
#define LARGE_GRAIN 4096U

struct cell_name {
	unsigned plane;
	uintptr_t index;
};

struct blocks *blocks_new(void)
{
	return sys_map_staggered(sizeof(struct blocks));
}

/* The pieces stay mapped, for the sake of a thread that has not yet noticed the end of a run. */
void blocks_clear(struct blocks *blocks)
{
	for (size_t i = 0; i < BLOCK_DIRECTORY_ENTRIES; i++)
		if (blocks->directory[i].cells != NULL &&
		    sys_failed(
			    SYS(madvise, blocks->directory[i].cells, PIECE_BYTES, MADV_DONTNEED)))
			blocks->never_empties = true;
}

/* A torn read is good enough for a guess, and i386 has no plain atomic load of eight bytes. */
static bool has_block_on_page(const volatile uint64_t *page)
{
	for (size_t i = 0; i < PAGE_BYTES / sizeof(*page); i++)
		if (page[i] != 0)
			return true;
	return false;
}

/* Judged by a few pages. The stride is odd, so that evenly spaced large blocks do not fool it. */
static bool is_dense(const uint64_t *cells)
{
	for (size_t at = 0; cells != NULL && at < PIECE_BYTES; at += 61 * PAGE_BYTES)
		if (!has_block_on_page(cells + at / sizeof(*cells)))
			return false;
	return cells != NULL;
}

static uint64_t *map_piece(struct blocks *blocks, struct block_piece *piece)
{
	/* Huge pages save TLB misses, but would make a sparse heap's table half as large as it. */
	const bool follows_dense =
		piece->key > BLOCK_PLANE_LIMIT &&
		is_dense(blocks_find_piece(blocks, piece->key - BLOCK_PLANE_LIMIT, false));
	uint64_t *cells = follows_dense ? sys_map_dense(PIECE_BYTES) : sys_map(PIECE_BYTES);

	if (cells != NULL && sys_failed(SYS(madvise, cells, PIECE_BYTES, MADV_WIPEONFORK)))
		PUBLISH(blocks->never_empties, true);
	if (cells != NULL && !follows_dense)
		SYS(madvise, cells, PIECE_BYTES, MADV_NOHUGEPAGE);
	if (!COMPARE_AND_SWAP(piece->cells, NULL, cells))
		sys_unmap(cells, PIECE_BYTES);
	return LOAD(piece->cells);
}

NOINLINE uint64_t *blocks_find_piece(struct blocks *blocks, uintptr_t key, bool create)
{
	const size_t home = (size_t)(blocks_home(blocks, key) - blocks->directory);

	for (size_t i = 0; i < BLOCK_DIRECTORY_ENTRIES; i++) {
		struct block_piece *piece =
			&blocks->directory[(home + i) % BLOCK_DIRECTORY_ENTRIES];

		if (LOAD(piece->key) == 0) {
			if (!create)
				return NULL;
			(void)COMPARE_AND_SWAP(piece->key, 0, key);
		}
		if (LOAD(piece->key) == key)
			return LOAD(piece->cells) != NULL || !create ? piece->cells
								     : map_piece(blocks, piece);
	}
	return NULL;
}

static struct cell_name cell_of(uintptr_t address, uint64_t size)
{
	const unsigned offset = address % BLOCK_GRAIN;

	if (offset != 0 && size <= BLOCK_GRAIN - offset)
		return (struct cell_name){offset, address / BLOCK_GRAIN};
	return (struct cell_name){0, blocks_index(address)};
}

static uintptr_t address_of(struct cell_name name, uint64_t cell)
{
	const unsigned offset = cell % BLOCK_GRAIN;

	return (name.index - (name.plane == 0 && offset != 0)) * BLOCK_GRAIN + offset;
}

static uint64_t *size_cell(struct blocks *blocks, uintptr_t address, bool create)
{
	return blocks_cell(blocks, BLOCK_SIZE_PLANE, address / LARGE_GRAIN, create);
}

static struct block empty_cell(struct blocks *blocks, uint64_t *cell, uintptr_t address)
{
	struct block block = cell_unpack(*cell);
	const uint64_t *size = block.size == CELL_LARGE ? size_cell(blocks, address, false) : NULL;

	if (size != NULL)
		block.size = *size;
	*cell = 0;
	return block;
}

static uint64_t *cell_holding(struct blocks *blocks, uintptr_t address)
{
	const struct cell_name names[] = {cell_of(address, BLOCK_GRAIN), cell_of(address, 0)};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		uint64_t *cell = blocks_cell(blocks, names[i].plane, names[i].index, false);

		if (cell != NULL && *cell != 0 && *cell % BLOCK_GRAIN == address % BLOCK_GRAIN)
			return cell;
	}
	return NULL;
}

bool blocks_hold(struct blocks *blocks, uintptr_t address)
{
	return cell_holding(blocks, address) != NULL;
}

NOINLINE struct block blocks_take_any(struct blocks *blocks, uintptr_t address)
{
	uint64_t *cell = cell_holding(blocks, address);

	return cell != NULL ? empty_cell(blocks, cell, address) : (struct block){0};
}

bool blocks_put(struct blocks *blocks, uintptr_t address, struct block block,
		block_visitor *displaced, void *context)
{
	const struct cell_name name = cell_of(address, block.size);
	uint64_t *cell = blocks_cell(blocks, name.plane, name.index, true);

	if (cell == NULL)
		return false;
	if (name.plane != 0 && !LOAD(blocks->has_offset_planes))
		PUBLISH(blocks->has_offset_planes, true);
	if (!cell_is_empty(cell)) {
		const uintptr_t overlapped = address_of(name, *cell);

		displaced(context, overlapped, empty_cell(blocks, cell, overlapped));
	}
	/* With another size, the last block at this address may have had another cell. */
	const struct block earlier =
		address % BLOCK_GRAIN != 0 ? blocks_take_any(blocks, address) : (struct block){0};

	if (earlier.counters != 0)
		displaced(context, address, earlier);
	if (block.size >= CELL_LARGE) {
		uint64_t *size = size_cell(blocks, address, true);

		if (size == NULL)
			return false;
		*size = block.size;
	}
	*cell = cell_pack(address, block);
	return true;
}

uintptr_t blocks_group(uintptr_t address, uint64_t size)
{
	const struct cell_name name = cell_of(address, size);

	return ROUND_DOWN(name.index * BLOCK_GRAIN, BLOCK_GROUP_BYTES) + name.plane + 1;
}

void blocks_take_group(struct blocks *blocks, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context)
{
	struct cell_name name = {(unsigned)(group % BLOCK_GROUP_BYTES) - 1,
				 ROUND_DOWN(group, BLOCK_GROUP_BYTES) / BLOCK_GRAIN};
	uint64_t *cells = blocks_cell(blocks, name.plane, name.index, false);

	for (size_t i = 0; cells != NULL && i < BLOCK_GROUP_BYTES / BLOCK_GRAIN;
	     i++, name.index++) {
		const uint64_t cell = cells[i];

		if (cell != 0 && cell_unpack(cell).owner == owner)
			taken(context, address_of(name, cell),
			      empty_cell(blocks, &cells[i], address_of(name, cell)));
	}
}
