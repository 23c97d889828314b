/*
 * Reads single chunks and items of a profile that is being written. Unlike tools/reader, it keeps
 * no index and maps nothing, so it is cheap enough to repeat, and safe if the file is cut short.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

struct chunk_walk {
	int fd;
	struct profile_header header;
	uint64_t offset; /* of the current chunk */
	struct profile_chunk head;
	uint8_t *items;
};

void chunk_walk_init(struct chunk_walk *walk, int fd);
void chunk_walk_deinit(struct chunk_walk *walk);

/* Moves to the next chunk of that type. */
bool chunk_walk_next(struct chunk_walk *walk, enum profile_chunk_type type);

/* Reads the current chunk's `head.used` bytes into `items`. */
bool chunk_walk_read(struct chunk_walk *walk);

static inline profile_ref chunk_walk_ref(const struct chunk_walk *walk, size_t offset)
{
	return (profile_ref)((walk->offset + PROFILE_CHUNK_HEAD + offset) / PROFILE_REF_BYTES);
}

bool item_read(int fd, profile_ref ref, void *item, size_t size);

#define NODE_CACHE_BLOCKS 512U
#define NODE_CACHE_BLOCK_NODES 128U

/* Saves a system call for each node, among those that were written before it was first used. */
struct node_cache {
	int fd;
	uint64_t ends[NODE_CACHE_BLOCKS]; /* in the file, of what each block holds; 0 if nothing */
	struct profile_node nodes[NODE_CACHE_BLOCKS][NODE_CACHE_BLOCK_NODES];
};

bool node_cache_read(struct node_cache *cache, profile_ref ref, struct profile_node *node);

/* A hash of the innermost `depth` frames of a stack, equal in all threads of a process. */
uint64_t item_stack_hash(int fd, profile_ref node, size_t depth);
