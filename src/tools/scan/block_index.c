#include "scan/block_index.h"

#include <stdlib.h>

#include "util/xalloc.h"

#define ZONE_GAP ((uint64_t)4 << 20)

static int compare_blocks(const void *left, const void *right)
{
	const struct live_block *a = left;
	const struct live_block *b = right;

	if (a->address != b->address)
		return ORDER_OF(a->address, b->address);
	return a->size != b->size ? ORDER_OF(b->size, a->size)
				  : ORDER_OF(a->is_pooled, b->is_pooled);
}

static bool is_same_block(const struct live_block *a, const struct live_block *b)
{
	return a->address == b->address && a->counters == b->counters;
}

/* A table that was being moved lists some blocks twice. */
static void sort_and_nest(struct block_index *index)
{
	struct live_block *blocks = index->blocks;
	size_t kept = 0;

	memory_sort(blocks, index->count, sizeof(*blocks), compare_blocks);
	for (size_t i = 0; i < index->count; i++) {
		uint32_t outer = (uint32_t)kept - 1;

		if (kept > 0 && is_same_block(&blocks[outer], &blocks[i]))
			continue;
		while (outer != NO_BLOCK && block_end(&blocks[outer]) <= blocks[i].address)
			outer = blocks[outer].outer;
		blocks[kept] = blocks[i];
		blocks[kept++].outer = outer;
	}
	index->count = kept;
}

static void add_zone(struct block_index *index, size_t first, size_t limit, uint64_t end)
{
	struct block_zone zone = {.start = index->blocks[first].address, .end = end};

	while ((end - zone.start) >> zone.shift > limit - first)
		zone.shift++;
	const size_t buckets = ((end - zone.start) >> zone.shift) + 1;

	zone.firsts = NEW_ARRAY(uint32_t, buckets + 1);
	for (size_t bucket = 0, i = first; bucket <= buckets; bucket++) {
		while (i < limit && (index->blocks[i].address - zone.start) >> zone.shift < bucket)
			i++;
		zone.firsts[bucket] = (uint32_t)i;
	}
	APPEND(index->zones, index->zone_count) = zone;
}

void block_index_finish(struct block_index *index)
{
	uint64_t end = 0;
	size_t first = 0;

	sort_and_nest(index);
	for (size_t i = 0; i < index->count; i++) {
		end = MAX_OF(end, block_end(&index->blocks[i]));
		if (i + 1 < index->count && index->blocks[i + 1].address < end + ZONE_GAP)
			continue;
		add_zone(index, first, i + 1, end);
		first = i + 1;
	}
	index->lowest = index->count > 0 ? index->blocks[0].address : 0;
	index->span = end - index->lowest;
}

void block_index_deinit(struct block_index *index)
{
	for (size_t i = 0; i < index->zone_count; i++)
		free(index->zones[i].firsts);
	free(index->zones);
	free(index->blocks);
	*index = (struct block_index){0};
}

uint32_t block_index_find(const struct block_index *index, uint64_t address)
{
	const size_t rank =
		memory_rank(index->zones, index->zone_count, sizeof(*index->zones), address);

	if (rank == 0 || address >= index->zones[rank - 1].end)
		return NO_BLOCK;
	const struct block_zone *zone = &index->zones[rank - 1];
	const uint32_t *firsts = &zone->firsts[(address - zone->start) >> zone->shift];
	uint32_t found = firsts[0] - 1 +
			 (uint32_t)memory_rank(index->blocks + firsts[0], firsts[1] - firsts[0],
					       sizeof(*index->blocks), address);

	while (found != NO_BLOCK && block_end(&index->blocks[found]) <= address)
		found = index->blocks[found].outer;
	return found;
}

size_t block_index_first_above(const struct block_index *index, uint64_t address)
{
	uint32_t found = block_index_find(index, address);

	if (found == NO_BLOCK)
		return memory_rank(index->blocks, index->count, sizeof(*index->blocks), address);
	while (index->blocks[found].outer != NO_BLOCK)
		found = index->blocks[found].outer;
	return found;
}
