/* Hash tables for the two tools. A zeroed one is empty. */
#pragma once

#include "base/hash.h"
#include "os/arena.h"

/* From a pair of numbers (or interned texts) to an index. */
struct map {
	struct map_item *items; /* in the order of their coming */
	size_t count;
	uint32_t *slots;
	size_t capacity; /* of slots */
};

#define MAP_ABSENT UINT32_MAX

uint32_t map_get(const struct map *map, uint64_t first, uint64_t second);

/* The key's index. A new key gets `fresh`, so `== fresh` tells that it was new. */
uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, uint32_t fresh);

void map_deinit(struct map *map);

/* One copy of each text, so that equal texts are equal pointers. */
struct pool {
	struct arena arena;
	struct map by_hash; /* (hash, how many other texts had it before) */
	const char **texts;
	size_t count;
};

const char *pool_intern(struct pool *pool, const char *text);

/* The same for untrusted bytes: the result is valid UTF-8 with no control character. */
const char *pool_clean(struct pool *pool, const char *text);

/* Formats, cleans and interns. */
const char *pool_format(struct pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);

void pool_deinit(struct pool *pool);
