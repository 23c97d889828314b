#include "scan/page_owners.h"

#include "arch/cpu.h"

#define MALLOC_ALIGNMENT 16
#define GLIBC_FLAG_BITS 7U
#define GLIBC_MAPPED_FLAG 2U
#define BLOCKS_SAMPLED 32

struct page_sorting {
	struct process_image *image;
	struct profile_rss *resident;
	struct scanned_sums *sums;
	bool knows_free_memory; /* what is in no live block is free */
};

static uint64_t glibc_chunk_size(const struct process_image *image, uint64_t size)
{
	return MAX_OF(ROUND_UP(size + image->word_bytes, MALLOC_ALIGNMENT), 4 * image->word_bytes);
}

/* Whether malloc's blocks follow a word with their chunk's size, as glibc's do. */
static bool has_glibc_headers(struct process_image *image)
{
	const struct block_index *index = &image->index;
	size_t seen = 0;
	size_t fitting = 0;

	for (size_t i = 0; i < index->count; i += index->count / BLOCKS_SAMPLED + 1) {
		const struct live_block *block = &index->blocks[i];

		if (block->outer != NO_BLOCK)
			block = &index->blocks[block->outer];
		if (block->is_pooled)
			continue;
		const uint64_t header = process_memory_word(
			&image->memory, block->address - image->word_bytes, image->word_bytes);

		seen++;
		fitting += (header & ~(uint64_t)GLIBC_FLAG_BITS) - block->size <=
			   (header & GLIBC_MAPPED_FLAG ? 2 * PAGE_BYTES
						       : 4 * (size_t)MALLOC_ALIGNMENT);
	}
	return fitting > 0 && fitting >= seen * 3 / 4;
}

static enum profile_allocator find_allocator(struct process_image *image)
{
	static const char *const prefixes[] = {[PROFILE_ALLOCATOR_JEMALLOC] = "libjemalloc",
					       [PROFILE_ALLOCATOR_TCMALLOC] = "libtcmalloc",
					       [PROFILE_ALLOCATOR_MIMALLOC] = "libmimalloc"};

	if (has_glibc_headers(image))
		return PROFILE_ALLOCATOR_GLIBC;
	for (enum profile_allocator i = PROFILE_ALLOCATOR_JEMALLOC; i < COUNT_OF(prefixes); i++)
		if (mapped_modules_named(&image->modules, prefixes[i]) != NULL)
			return i;
	return PROFILE_ALLOCATOR_UNKNOWN;
}

static size_t next_outermost(const struct block_index *index, size_t block)
{
	while (++block < index->count && index->blocks[block].outer != NO_BLOCK)
		continue;
	return block;
}

/* Where a block's header and rounding end. Only glibc's formula is known; a small gap must do. */
static uint64_t padded_end(const struct page_sorting *sorting, size_t number, size_t next)
{
	const struct block_index *index = &sorting->image->index;
	const struct live_block *block = &index->blocks[number];
	const uint64_t following = next < index->count ? index->blocks[next].address : UINT64_MAX;
	const uint64_t end = block->address + block->size;

	if (sorting->resident->allocator == PROFILE_ALLOCATOR_GLIBC && !block->is_pooled)
		return MIN_OF(block->address + glibc_chunk_size(sorting->image, block->size),
			      following);
	return following - end < MALLOC_ALIGNMENT + block->size / 4
		       ? following
		       : MIN_OF(ROUND_UP(end, MALLOC_ALIGNMENT), following);
}

static uint64_t bytes_in_page(uint64_t start, uint64_t end, uint64_t page)
{
	start = MAX_OF(start, page);
	end = MIN_OF(end, page + PAGE_BYTES);
	return end > start ? end - start : 0;
}

/* Shares a page's free bytes among its blocks, by their bytes in it. */
static void blame_blocks(struct page_sorting *sorting, size_t first, uint64_t page, uint64_t live,
			 uint64_t unused)
{
	const struct block_index *index = &sorting->image->index;
	uint64_t seen = 0;
	uint64_t blamed = 0;

	for (size_t i = first; i < index->count && index->blocks[i].address < page + PAGE_BYTES;
	     i = next_outermost(index, i)) {
		const struct live_block *block = &index->blocks[i];
		const uint64_t own =
			bytes_in_page(block->address, block->address + block->size, page);
		struct profile_scanned *row = scanned_sums_row(sorting->sums, block->counters);

		seen += own;
		const uint64_t share = (live != 0 ? unused * seen / live : unused) - blamed;

		row->pinned += share;
		row->pinning += own;
		blamed += share;
	}
}

static void add_free(struct page_sorting *sorting, const struct memory_region *region,
		     enum rss_part part, uint64_t bytes)
{
	const bool is_known = sorting->knows_free_memory && (region->kind != REGION_OLD_MALLOC ||
							     !sorting->image->has_older_blocks);

	sorting->resident->parts[is_known ? part : RSS_OTHER] += bytes;
	sorting->resident->unrecorded += is_known ? 0 : bytes;
}

static void sort_heap_page(struct page_sorting *sorting, const struct memory_region *region,
			   uint64_t page)
{
	const struct block_index *index = &sorting->image->index;
	const size_t first = block_index_first_above(index, page);
	profile_u64 *parts = sorting->resident->parts;
	uint64_t live = 0;
	uint64_t used = 0;
	size_t i = first;

	for (size_t next; i < index->count && index->blocks[i].address < page + PAGE_BYTES;
	     i = next) {
		const struct live_block *block = &index->blocks[i];

		next = next_outermost(index, i);
		live += bytes_in_page(block->address, block->address + block->size, page);
		used += bytes_in_page(block->address, padded_end(sorting, i, next), page);
	}
	live = MIN_OF(live, PAGE_BYTES);
	used = MIN_OF(MAX_OF(used, live), PAGE_BYTES);
	/* No chunk is this small: it is the header of the first block, or the end of one before. */
	if (i != first && PAGE_BYTES - used <= MALLOC_ALIGNMENT)
		used = PAGE_BYTES;
	parts[RSS_LIVE] += live;
	parts[RSS_OVERHEAD] += used - live;

	const uint64_t pinned_before = parts[RSS_PINNED];

	add_free(sorting, region, i != first ? RSS_PINNED : RSS_KEPT, PAGE_BYTES - used);
	if (parts[RSS_PINNED] != pinned_before)
		blame_blocks(sorting, first, page, live, PAGE_BYTES - used);
}

static bool holds_malloc_block(const struct block_index *index, uint64_t page)
{
	const size_t first = block_index_first_above(index, page);

	return first < index->count && index->blocks[first].address < page + PAGE_BYTES &&
	       !index->blocks[first].is_pooled;
}

static void sort_pages(struct page_sorting *sorting, const struct memory_region *region,
		       uint64_t start, uint64_t end)
{
	profile_u64 *parts = sorting->resident->parts;

	switch (region->kind) {
	case REGION_OURS:
		parts[RSS_TRAPPROF] += end - start;
		return;
	case REGION_STACK:
	case REGION_MODULE:
		parts[RSS_FILES] += end - start;
		return;
	case REGION_UNKNOWN:
		parts[region->mapping->path[0] != '\0' ? RSS_FILES : RSS_OTHER] += end - start;
		return;
	default:
		break;
	}
	for (uint64_t page = start; page < end; page += PAGE_BYTES) {
		/* An allocator in the executable may map memory while no probe of its own is hit.
		 */
		if (region->kind != REGION_DIRECT ||
		    holds_malloc_block(&sorting->image->index, page)) {
			sort_heap_page(sorting, region, page);
			continue;
		}
		parts[RSS_MAPPED] += PAGE_BYTES;
		if (region->counters != 0)
			scanned_sums_row(sorting->sums, region->counters)->mapped += PAGE_BYTES;
	}
}

static void sort_region(struct page_sorting *sorting, const struct memory_region *region)
{
	const struct process_memory *memory = &sorting->image->memory;

	for (size_t i = ranges_first_above(memory->resident, memory->resident_count,
					   sizeof(*memory->resident), region->start);
	     i < memory->resident_count && memory->resident[i].start < region->end; i++)
		sort_pages(sorting, region, MAX_OF(region->start, memory->resident[i].start),
			   MIN_OF(region->end, memory->resident[i].end));
}

/* glibc aligns each heap beside the main one to its largest size, and starts it with its arena. */
static bool starts_arena(struct process_image *image, const struct memory_region *region)
{
	const uint64_t heap_bytes = image->word_bytes == sizeof(uint64_t) ? 64U << 20 : 1U << 20;

	return region->start % heap_bytes == 0 &&
	       process_memory_word(&image->memory, region->start, image->word_bytes) -
			       region->start <
		       PAGE_BYTES;
}

static uint64_t untouched_bytes(const struct page_sorting *sorting)
{
	const struct block_index *index = &sorting->image->index;
	const struct memory_region *region = NULL;
	uint64_t bytes = 0;

	for (size_t i = 0; i < index->count; i = next_outermost(index, i)) {
		if (region == NULL || index->blocks[i].address >= region->end)
			region = region_at(sorting->image, index->blocks[i].address);
		if (region != NULL && region->kind >= REGION_MALLOC && region->kind <= REGION_POOL)
			bytes += index->blocks[i].size;
	}
	return bytes - MIN_OF(bytes, sorting->resident->parts[RSS_LIVE]);
}

void page_owners_find(struct process_image *image, struct profile_rss *resident,
		      struct scanned_sums *sums)
{
	struct page_sorting sorting = {image, resident, sums,
				       !(image->flags & PROFILE_SNAPSHOT_UNRECORDED)};
	uint64_t total = 0;
	uint64_t sorted = 0;

	*resident = (struct profile_rss){.allocator = find_allocator(image)};
	for (size_t i = 0; i < image->region_count; i++) {
		sort_region(&sorting, &image->regions[i]);
		resident->arenas += resident->allocator == PROFILE_ALLOCATOR_GLIBC &&
				    starts_arena(image, &image->regions[i]);
	}
	for (size_t i = 0; i < image->memory.mapping_count; i++) {
		const struct mapping *mapping = &image->memory.mappings[i];

		total += mapping->rss;
		resident->swap += mapping->swap;
		resident->lazy_free += mapping->lazy_free;
		resident->huge += mapping->huge;
	}
	for (enum rss_part part = 0; part < RSS_PARTS; part++)
		sorted += resident->parts[part];
	resident->parts[RSS_OTHER] += total - MIN_OF(sorted, total);
	resident->untouched = untouched_bytes(&sorting);
}
