#include "scan/chunk_walk.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "util/xalloc.h"

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

void chunk_walk_init(struct chunk_walk *walk, int fd)
{
	*walk = (struct chunk_walk){.fd = fd};
	if (!read_at(fd, &walk->header, sizeof(walk->header), 0))
		walk->header = (struct profile_header){0};
	walk->offset = walk->header.first_chunk;
}

void chunk_walk_deinit(struct chunk_walk *walk)
{
	free(walk->items);
	walk->items = NULL;
}

bool chunk_walk_next(struct chunk_walk *walk, enum profile_chunk_type type)
{
	const uint64_t end = MIN_OF(walk->header.cursor, PROFILE_LARGEST_LIMIT);
	struct profile_chunk *head = &walk->head;

	for (walk->offset += head->size; walk->offset < end; walk->offset += head->size) {
		if (!read_at(walk->fd, head, sizeof(*head), walk->offset))
			break;
		if (head->type == 0 || head->size == 0 || head->size % PROFILE_UNIT != 0 ||
		    head->size > end - walk->offset || head->used > head->size - PROFILE_CHUNK_HEAD)
			head->size = PROFILE_UNIT;
		else if (head->type == type)
			return true;
	}
	return false;
}

bool chunk_walk_read(struct chunk_walk *walk)
{
	if (walk->head.used > PROFILE_WINDOW)
		return false;
	walk->items = memory_resize(walk->items, walk->head.used + 1, 1);
	walk->items[walk->head.used] = '\0';
	return read_at(walk->fd, walk->items, walk->head.used, walk->offset + PROFILE_CHUNK_HEAD);
}

bool item_read(int fd, profile_ref ref, void *item, size_t size)
{
	return ref >= PROFILE_ROOT_LIMIT &&
	       read_at(fd, item, size, (uint64_t)ref * PROFILE_REF_BYTES);
}

bool node_cache_read(struct node_cache *cache, profile_ref ref, struct profile_node *node)
{
	const size_t block_bytes = sizeof(cache->nodes[0]);
	const uint64_t offset = (uint64_t)ref * PROFILE_REF_BYTES;
	const uint64_t start = ROUND_DOWN(offset, block_bytes);
	const size_t slot = offset / block_bytes % NODE_CACHE_BLOCKS;

	if (cache->ends[slot] != start + block_bytes)
		cache->ends[slot] = read_at(cache->fd, cache->nodes[slot], block_bytes, start)
					    ? start + block_bytes
					    : 0;
	if (cache->ends[slot] == 0 || ref < PROFILE_ROOT_LIMIT)
		return item_read(cache->fd, ref, node, sizeof(*node));
	*node = cache->nodes[slot][(offset - start) / sizeof(*node)];
	return true;
}

uint64_t item_stack_hash(int fd, profile_ref node, size_t depth)
{
	struct profile_node frame;
	uint64_t hash = 0;

	for (; depth > 0 && item_read(fd, node, &frame, sizeof(frame)); depth--) {
		hash = hash64_pair(hash, frame.site);
		node = frame.parent;
	}
	return hash;
}
