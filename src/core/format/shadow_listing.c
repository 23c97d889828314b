#include "format/shadow_listing.h"

/* No trie is deeper: each level takes two bits of at most 64. */
#define MAX_LEVELS 33
#define WORDS_PER_READ 2048U

static bool fetch(struct shadow_listing *listing, uint64_t address, void *to, size_t size)
{
	if (listing->bytes_allowed < size)
		return false;
	listing->bytes_allowed -= size;
	return listing->read(listing->context, address, to, size);
}

static bool list_sparse(struct shadow_listing *listing, uint64_t start, uint64_t address, int level)
{
	struct sparse_node node;

	if (address == 0)
		return true;
	if (level > MAX_LEVELS || !fetch(listing, address, &node, sizeof(node)))
		return false;
	for (size_t i = 0; i < SPARSE_ENTRIES; i++)
		if (node.blocks[i].counters != 0)
			listing->visit(listing->context, start + node.offsets[i], node.blocks[i]);
	for (size_t i = 0; i < SHADOW_BRANCHES; i++)
		if (!list_sparse(listing, start, node.children[i].address, level + 1))
			return false;
	return true;
}

NOINLINE static bool list_cells(struct shadow_listing *listing, const struct shadow_region *region)
{
	uint64_t cells[WORDS_PER_READ];

	if (region_shift(region) != 4 && region_shift(region) != 5)
		return false;
	for (size_t first = 0; first < SHADOW_REGION_BYTES >> region_shift(region);
	     first += WORDS_PER_READ) {
		if (!fetch(listing, region->cells.address + first * sizeof(*cells), cells,
			   sizeof(cells)))
			return false;
		for (size_t i = 0; i < WORDS_PER_READ; i++)
			if (cell_unpack(cells[i]).counters != 0)
				listing->visit(listing->context,
					       cell_address(region, first + i, cells[i]),
					       cell_unpack(cells[i]));
	}
	return true;
}

static bool list_regions(struct shadow_listing *listing, uint64_t address, int level)
{
	struct shadow_region region;

	if (address == 0)
		return true;
	if (level > MAX_LEVELS || !fetch(listing, address, &region, sizeof(region)) ||
	    (region.cells.address != 0 && !list_cells(listing, &region)) ||
	    !list_sparse(listing, region_start(&region), region.sparse.address, 0))
		return false;
	for (size_t i = 0; i < SHADOW_BRANCHES; i++)
		if (!list_regions(listing, region.children[i].address, level + 1))
			return false;
	return true;
}

bool shadow_list(struct shadow_listing *listing, uint64_t shadow)
{
	uint64_t roots[WORDS_PER_READ];

	for (size_t first = 0; first < SHADOW_ROOTS; first += WORDS_PER_READ) {
		if (!fetch(listing, shadow + first * sizeof(*roots), roots, sizeof(roots)))
			return false;
		for (size_t i = 0; i < WORDS_PER_READ; i++)
			if (!list_regions(listing, roots[i], 0))
				return false;
	}
	return true;
}
