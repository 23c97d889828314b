#include "scan/jemalloc_metadata.h"

#include "util/xalloc.h"

/* jemalloc has more than twice as many. No data of a program's passes for so many by chance. */
#define FEWEST_BINS 16
#define BASE_BLOCK_ALIGNMENT ((uint64_t)2 << 20)

struct found_ranges {
	struct memory_range *ranges;
	size_t count;
};

/* One size class's array, which fills from `empty` down to `full`. */
struct cache_bin {
	uint64_t full, head, empty;
};

/*
 * Since jemalloc 5.3, cache_bin_s has the head, a 64-bit count, and then the low 16 bits of the
 * lowest head so far, of `full` and of `empty`. Padding or a fourth such field ends it.
 */
static size_t bin_bytes(const struct process_image *image)
{
	return image->word_bytes + 2 * sizeof(uint64_t);
}

static bool read_bin(struct process_image *image, uint64_t address, struct cache_bin *bin)
{
	const size_t word = image->word_bytes;
	const uint64_t marks = address + word + sizeof(uint64_t);
	const uint64_t full = process_memory_word(&image->memory, marks, sizeof(uint32_t)) >> 16;
	const uint64_t empty =
		process_memory_word(&image->memory, marks + sizeof(uint32_t), sizeof(uint32_t));

	bin->head = process_memory_word(&image->memory, address, word);
	bin->full = bin->head - (uint16_t)(bin->head - full);
	bin->empty = bin->head + (uint16_t)(empty - bin->head);
	return (bin->full | bin->head | bin->empty) % word == 0 && bin->full < bin->empty &&
	       bin->empty - bin->full <= UINT16_MAX;
}

/* How many bins follow each other here, each with its array right behind the last one's. */
static size_t count_bins(struct process_image *image, uint64_t start, uint64_t end)
{
	struct cache_bin bin;
	uint64_t last_empty = 0;
	size_t count = 0;

	for (uint64_t at = start; at + bin_bytes(image) <= end; at += bin_bytes(image), count++) {
		if (!read_bin(image, at, &bin) || (count > 0 && bin.full != last_empty))
			break;
		last_empty = bin.empty;
	}
	return count;
}

static void add_unused_slots(struct found_ranges *found, struct process_image *image,
			     uint64_t tls_start, uint64_t tls_end)
{
	uint64_t at = ROUND_DOWN(tls_start, image->word_bytes);
	size_t bins = 0;

	while (at < tls_end && (bins = count_bins(image, at, tls_end)) < FEWEST_BINS)
		at += image->word_bytes;
	for (struct cache_bin bin; at < tls_end && bins-- > 0; at += bin_bytes(image))
		if (read_bin(image, at, &bin))
			APPEND(found->ranges, found->count) =
				(struct memory_range){bin.full, bin.head};
}

/*
 * Extents are described in base blocks. base_block_s has its size, a link, 64 bits of flags, and
 * the address and size of its unused end. Returns the size, or 0 if no such block starts here.
 */
static uint64_t base_block_size(struct process_image *image, uint64_t start)
{
	const size_t word = image->word_bytes;
	const uint64_t size = process_memory_word(&image->memory, start, word);
	const uint64_t extent = start + 2 * word + sizeof(uint64_t);

	if (size == 0 || size % BASE_BLOCK_ALIGNMENT != 0)
		return 0;
	const uint64_t unused = process_memory_word(&image->memory, extent, word);
	const uint64_t unused_size = process_memory_word(&image->memory, extent + word, word);

	return unused > extent && unused_size < size && unused + unused_size == start + size ? size
											     : 0;
}

static void add_base_blocks(struct found_ranges *found, struct process_image *image)
{
	for (size_t i = 0; i < image->memory.content_count; i++) {
		const struct page_contents *pages = &image->memory.contents[i];

		for (uint64_t at = ROUND_UP(pages->start, BASE_BLOCK_ALIGNMENT); at < pages->end;
		     at += BASE_BLOCK_ALIGNMENT) {
			const uint64_t size = base_block_size(image, at);

			if (size != 0)
				APPEND(found->ranges, found->count) =
					(struct memory_range){at, at + size};
		}
	}
}

struct memory_range *jemalloc_metadata_find(struct process_image *image, uint64_t tls_bytes,
					    size_t *count)
{
	struct found_ranges found = {0};

	add_base_blocks(&found, image);
	for (size_t i = 0; i < image->thread_count && found.count > 0; i++) {
		const uint64_t end = image->threads[i].thread_pointer;

		add_unused_slots(&found, image, end - MIN_OF(end, tls_bytes), end);
	}
	ranges_sort(found.ranges, found.count);
	*count = found.count;
	return found.ranges;
}
