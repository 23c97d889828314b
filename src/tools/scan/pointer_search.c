#include "scan/pointer_search.h"

#include <string.h>

/* Interpreters keep a type in the top bits of a pointer, as in NaN boxing. */
#define UNTAGGED_BITS (((uint64_t)1 << 47) - 1)
#define MALLOC_ALIGNMENT 16

static uint64_t word_at(struct process_image *image, uint64_t address)
{
	return process_memory_word(&image->memory, address, image->word_bytes);
}

static bool is_vtable(const struct process_image *image, uint64_t word)
{
	const struct memory_region *region = region_at(image, word);

	return word % image->word_bytes == 0 && region != NULL && region->kind == REGION_MODULE &&
	       !region->mapping->is_writable;
}

/* The interior pointers that memcheck takes for start pointers too. */
static bool is_known_idiom(struct process_image *image, const struct live_block *block,
			   uint64_t pointer)
{
	const uint64_t offset = pointer - block->address;
	const uint64_t word = image->word_bytes;
	const uint64_t first = word_at(image, block->address);

	/* new[] starts with the number of elements. */
	if (offset == word && first != 0 && (block->size - word) % first == 0)
		return true;
	/* SQLite's blocks start with their length. */
	if (offset == sizeof(uint64_t) && first == block->size - offset)
		return true;
	/* The old std::string starts with its length and capacity. */
	if (offset == 3 * word &&
	    word_at(image, block->address + word) == block->size - offset - 1 &&
	    first < block->size - offset)
		return true;
	/* A pointer to a second base class. */
	return is_vtable(image, first) && is_vtable(image, word_at(image, pointer));
}

/* The header of glibc's next chunk begins in the last word of the block before it. */
static bool is_next_chunk(const struct process_image *image, const struct live_block *block,
			  uint64_t pointer)
{
	return !block->is_pooled && (pointer + 2 * image->word_bytes) % MALLOC_ALIGNMENT == 0 &&
	       block_end(block) - pointer <= image->word_bytes;
}

/* Whether a pool once handed this word out. The caller knows that it is in no live block now. */
static bool is_in_freed_object(const struct process_image *image, uint64_t address)
{
	return !(image->flags & (PROFILE_SNAPSHOT_UNRECORDED | PROFILE_SNAPSHOT_RESIZING)) &&
	       word_set_has(&image->pool_words, address / image->word_bytes);
}

void pointers_in_word(struct pointer_search *search, uint64_t address, uint64_t word)
{
	struct process_image *image = search->image;
	const uint64_t pointer =
		word - image->index.lowest < image->index.span ? word : word & UNTAGGED_BITS;
	uint32_t found = block_index_find(&image->index, pointer);

	/* A freed object keeps no other alive, though it may still link the pool's slabs. */
	while (found != NO_BLOCK && image->index.blocks[found].is_pooled &&
	       search->is_outside_pools && is_in_freed_object(image, address))
		found = image->index.blocks[found].outer;
	if (found == NO_BLOCK)
		return;
	const struct live_block *block = &image->index.blocks[found];
	const bool is_start = pointer == block->address;

	if (!is_start &&
	    (pointer != word || (search->is_mallocs_own && is_next_chunk(image, block, pointer))))
		return;
	const bool is_sure = !search->is_doubtful && pointer == word &&
			     (pointer - block->address <= block->interior ||
			      is_known_idiom(image, block, pointer));

	search->found(search, address, found, is_sure ? EDGE_START : EDGE_DOUBTFUL);
}

ALWAYS_INLINE void search_words(struct pointer_search *search, uint64_t address,
				const uint8_t *bytes, size_t size, size_t word_bytes)
{
	const uint64_t lowest = search->image->index.lowest;
	const uint64_t span = search->image->index.span;

	for (size_t at = 0; at + word_bytes <= size; at += word_bytes) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, word_bytes);
		if (word - lowest < span || (word & UNTAGGED_BITS) - lowest < span)
			pointers_in_word(search, address + at, word);
	}
}

static void search_contents(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct pointer_search *search = context;

	if (search->image->word_bytes == sizeof(uint64_t))
		search_words(search, address, bytes, size, sizeof(uint64_t));
	else
		search_words(search, address, bytes, size, sizeof(uint32_t));
}

static void search_range(struct pointer_search *search, uint64_t start, uint64_t end)
{
	const uint64_t mask = search->image->word_bytes - 1;

	process_memory_visit(&search->image->memory, (start + mask) & ~mask, end, search_contents,
			     search);
}

void pointers_between_blocks(struct pointer_search *search, uint64_t start, uint64_t end,
			     size_t first)
{
	const struct block_index *index = &search->image->index;

	for (size_t i = first; i < index->count && index->blocks[i].address < end; i++) {
		const struct live_block *block = &index->blocks[i];

		search_range(search, start, block->address);
		start = MAX_OF(start, block->address + block->size);
	}
	search_range(search, start, end);
}
