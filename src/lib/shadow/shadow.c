#include "shadow/shadow.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define REGION_BYTES (SHADOW_REGION_CELLS * sizeof(uint64_t))
/* Two large blocks never start this close together. */
#define LARGE_GRANULARITY 4096U

struct cell_name {
	unsigned subtable;
	uintptr_t index;
};

struct shadow *shadow_new(void)
{
	return vm_map_staggered(sizeof(struct shadow));
}

/* The pieces stay mapped, for the sake of a thread that has not yet noticed the end of a run. */
void shadow_clear(struct shadow *shadow)
{
	for (size_t i = 0; i < BLOCK_DIRECTORY_ENTRIES; i++)
		if (shadow->directory[i].cells != NULL &&
		    sys_failed(
			    SYS(madvise, shadow->directory[i].cells, REGION_BYTES, MADV_DONTNEED)))
			shadow->never_empties = true;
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
	for (size_t at = 0; cells != NULL && at < REGION_BYTES; at += 61 * PAGE_BYTES)
		if (!has_block_on_page(cells + at / sizeof(*cells)))
			return false;
	return cells != NULL;
}

static uint64_t *map_region(struct shadow *shadow, struct shadow_region *region)
{
	/* Huge pages save TLB misses, but would make a sparse heap's table half as large as it. */
	const bool follows_dense =
		region->key > SHADOW_SUBTABLES &&
		is_dense(shadow_find_region(shadow, region->key - SHADOW_SUBTABLES, false));
	uint64_t *cells = follows_dense ? vm_map_dense(REGION_BYTES) : vm_map(REGION_BYTES);

	if (cells != NULL && sys_failed(SYS(madvise, cells, REGION_BYTES, MADV_WIPEONFORK)))
		STORE_RELEASE(shadow->never_empties, true);
	if (cells != NULL && !follows_dense)
		SYS(madvise, cells, REGION_BYTES, MADV_NOHUGEPAGE);
	if (!COMPARE_AND_SWAP(region->cells, NULL, cells))
		vm_unmap(cells, REGION_BYTES);
	return LOAD_ACQUIRE(region->cells);
}

NOINLINE uint64_t *shadow_find_region(struct shadow *shadow, uintptr_t key, bool create)
{
	const size_t home = (size_t)(shadow_home(shadow, key) - shadow->directory);

	for (size_t i = 0; i < BLOCK_DIRECTORY_ENTRIES; i++) {
		struct shadow_region *region =
			&shadow->directory[(home + i) % BLOCK_DIRECTORY_ENTRIES];

		if (LOAD_ACQUIRE(region->key) == 0) {
			if (!create)
				return NULL;
			(void)COMPARE_AND_SWAP(region->key, 0, key);
		}
		if (LOAD_ACQUIRE(region->key) == key)
			return LOAD_ACQUIRE(region->cells) != NULL || !create
				       ? region->cells
				       : map_region(shadow, region);
	}
	return NULL;
}

static struct cell_name cell_of(uintptr_t address, uint64_t size)
{
	const unsigned offset = address % SHADOW_GRANULARITY;

	if (offset != 0 && size <= SHADOW_GRANULARITY - offset)
		return (struct cell_name){offset, address / SHADOW_GRANULARITY};
	return (struct cell_name){0, shadow_index(address)};
}

static uintptr_t address_of(struct cell_name name, uint64_t cell)
{
	const unsigned offset = cell % SHADOW_GRANULARITY;

	return (name.index - (name.subtable == 0 && offset != 0)) * SHADOW_GRANULARITY + offset;
}

static uint64_t *size_cell(struct shadow *shadow, uintptr_t address, bool create)
{
	return shadow_cell(shadow, SHADOW_SIZE_SUBTABLE, address / LARGE_GRANULARITY, create);
}

static struct block empty_cell(struct shadow *shadow, uint64_t *cell, uintptr_t address)
{
	struct block block = cell_unpack(*cell);
	const uint64_t *size = block.size == CELL_LARGE ? size_cell(shadow, address, false) : NULL;

	if (size != NULL)
		block.size = *size;
	*cell = 0;
	return block;
}

static uint64_t *cell_holding(struct shadow *shadow, uintptr_t address)
{
	const struct cell_name names[] = {cell_of(address, SHADOW_GRANULARITY),
					  cell_of(address, 0)};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		uint64_t *cell = shadow_cell(shadow, names[i].subtable, names[i].index, false);

		if (cell != NULL && *cell != 0 &&
		    *cell % SHADOW_GRANULARITY == address % SHADOW_GRANULARITY)
			return cell;
	}
	return NULL;
}

bool shadow_holds(struct shadow *shadow, uintptr_t address)
{
	return cell_holding(shadow, address) != NULL;
}

NOINLINE struct block shadow_take_slow(struct shadow *shadow, uintptr_t address)
{
	uint64_t *cell = cell_holding(shadow, address);

	return cell != NULL ? empty_cell(shadow, cell, address) : (struct block){0};
}

bool shadow_put(struct shadow *shadow, uintptr_t address, struct block block,
		block_visitor *displaced, void *context)
{
	const struct cell_name name = cell_of(address, block.size);
	uint64_t *cell = shadow_cell(shadow, name.subtable, name.index, true);

	if (cell == NULL)
		return false;
	if (name.subtable != 0 && !LOAD_ACQUIRE(shadow->has_offset_subtables))
		STORE_RELEASE(shadow->has_offset_subtables, true);
	if (!cell_is_empty(cell)) {
		const uintptr_t overlapped = address_of(name, *cell);

		displaced(context, overlapped, empty_cell(shadow, cell, overlapped));
	}
	/* With another size, the last block at this address may have had another cell. */
	const struct block earlier = address % SHADOW_GRANULARITY != 0
					     ? shadow_take_slow(shadow, address)
					     : (struct block){0};

	if (earlier.counters != 0)
		displaced(context, address, earlier);
	if (block.size >= CELL_LARGE) {
		uint64_t *size = size_cell(shadow, address, true);

		if (size == NULL)
			return false;
		*size = block.size;
	}
	*cell = cell_pack(address, block);
	return true;
}

uintptr_t shadow_group(uintptr_t address, uint64_t size)
{
	const struct cell_name name = cell_of(address, size);

	return ROUND_DOWN(name.index * SHADOW_GRANULARITY, BLOCK_GROUP_BYTES) + name.subtable + 1;
}

void shadow_take_group(struct shadow *shadow, uintptr_t group, uint32_t owner, block_visitor *taken,
		       void *context)
{
	struct cell_name name = {(unsigned)(group % BLOCK_GROUP_BYTES) - 1,
				 ROUND_DOWN(group, BLOCK_GROUP_BYTES) / SHADOW_GRANULARITY};
	uint64_t *cells = shadow_cell(shadow, name.subtable, name.index, false);

	for (size_t i = 0; cells != NULL && i < BLOCK_GROUP_BYTES / SHADOW_GRANULARITY;
	     i++, name.index++) {
		const uint64_t cell = cells[i];

		if (cell != 0 && cell_unpack(cell).owner == owner)
			taken(context, address_of(name, cell),
			      empty_cell(shadow, &cells[i], address_of(name, cell)));
	}
}
