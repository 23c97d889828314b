/* Cuts a process's mappings into regions with one owner each, by the ledger and the modules. */
#include <string.h>

#include "arch/cpu.h"
#include "scan/process_image.h"
#include "util/xalloc.h"

/* pthread_create leaves a small guard below a stack, and puts the thread's control block on top. */
#define LARGEST_GUARD ((uint64_t)1 << 20)
#define CONTROL_BLOCK_BYTES ((uint64_t)16 << 10)

static bool holds_malloc_block(const struct process_image *image, uint64_t start, uint64_t end)
{
	const struct block_index *index = &image->index;

	for (size_t i = block_index_first_above(index, start);
	     i < index->count && index->blocks[i].address < end; i++)
		if (!index->blocks[i].is_pooled)
			return true;
	return false;
}

/* For the stack of a thread that the ledger did not see start. */
static bool looks_like_stack(const struct process_image *image, const struct mapping *mapping)
{
	const struct mapping *guard = process_memory_mapping(&image->memory, mapping->start - 1);

	if (guard == NULL || guard->is_readable || guard->end - guard->start > LARGEST_GUARD)
		return false;
	for (size_t i = 0; i < image->thread_count; i++)
		if (mapping->end - image->threads[i].thread_pointer <= CONTROL_BLOCK_BYTES &&
		    image->threads[i].sp - mapping->start < mapping->end - mapping->start)
			return true;
	return false;
}

static enum region_kind guess_kind(const struct process_image *image,
				   const struct memory_region *region)
{
	const struct mapping *mapping = region->mapping;

	if (strcmp(mapping->path, "[heap]") == 0 ||
	    holds_malloc_block(image, region->start, region->end))
		return REGION_OLD_MALLOC;
	return strcmp(mapping->path, "[stack]") == 0 || looks_like_stack(image, mapping)
		       ? REGION_STACK
		       : REGION_UNKNOWN;
}

static void apply_ledger(const struct process_image *image, struct memory_region *region,
			 union ledger_entry entry)
{
	const struct scan_directory *directory = &image->directory;

	if (entry.kind == LEDGER_OURS) {
		region->kind = REGION_OURS;
	} else if (entry.kind != LEDGER_ALLOCATOR) {
		region->kind = entry.is_thread_stack ? REGION_STACK : REGION_DIRECT;
		region->counters = entry.counters;
	} else if (entry.owner < COUNT_OF(directory->heaps) &&
		   directory->heaps[entry.owner].kind == SCAN_HEAP_MALLOC) {
		region->kind = REGION_MALLOC;
	} else {
		region->kind = REGION_POOL;
	}
}

/* Whether [start, end) holds the region's start. Either way, the region ends at its next edge. */
static bool clip(struct memory_region *region, uint64_t start, uint64_t end)
{
	if (end > region->start)
		region->end = MIN_OF(region->end, start > region->start ? start : end);
	return start <= region->start && region->start < end;
}

static struct memory_region region_from(const struct process_image *image,
					const struct mapping *mapping, uint64_t start)
{
	struct memory_region region = {start, mapping->end, REGION_OURS, 0, mapping, NULL};
	const struct mapped_modules *modules = &image->modules;
	const size_t module = ranges_first_above(modules->modules, modules->count,
						 sizeof(*modules->modules), start);
	const size_t range = ranges_first_above(image->ledger, image->ledger_count,
						sizeof(*image->ledger), start);

	if (mapping->is_profile ||
	    clip(&region, ROUND_DOWN(image->directory.image_start, PAGE_BYTES),
		 ROUND_UP(image->directory.image_end, PAGE_BYTES)))
		return region;
	/* The loader's own calls are not seen, so a module overrules whatever was there before. */
	if (module < modules->count &&
	    clip(&region, modules->modules[module].start, modules->modules[module].end)) {
		region.kind = REGION_MODULE;
		region.module = &modules->modules[module];
	} else if (range < image->ledger_count &&
		   clip(&region, image->ledger[range].start, image->ledger[range].end)) {
		apply_ledger(image, &region, image->ledger[range].entry);
	} else {
		region.kind = guess_kind(image, &region);
	}
	return region;
}

void regions_find(struct process_image *image)
{
	/* A static glibc puts the first thread's storage there, before it has any block. */
	const bool may_be_older =
		!(image->flags & PROFILE_SNAPSHOT_NO_LEDGER) &&
		!(image->was_launched && mapped_modules_named(&image->modules, "ld") == NULL);

	block_index_finish(&image->index);
	for (size_t i = 0; i < image->memory.mapping_count; i++) {
		const struct mapping *mapping = &image->memory.mappings[i];

		for (uint64_t at = mapping->start; at < mapping->end;) {
			const struct memory_region region = region_from(image, mapping, at);

			image->has_older_blocks |= region.kind == REGION_OLD_MALLOC && may_be_older;
			APPEND(image->regions, image->region_count) = region;
			at = region.end;
		}
	}
}

const struct memory_region *region_at(const struct process_image *image, uint64_t address)
{
	const size_t i = ranges_first_above(image->regions, image->region_count,
					    sizeof(*image->regions), address);

	return i < image->region_count && image->regions[i].start <= address ? &image->regions[i]
									     : NULL;
}
