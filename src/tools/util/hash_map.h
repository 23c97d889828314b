/* A hash map from a pair of numbers (or interned strings) to an index. A zeroed one is empty. */
#pragma once

#include "base/hash.h"

struct map {
	struct map_item *items; /* in order of insertion */
	size_t count;
	uint32_t *slots;
	size_t capacity; /* of slots */
};

#define MAP_ABSENT UINT32_MAX

/* The key's index, or MAP_ABSENT. */
uint32_t map_get(const struct map *map, uint64_t first, uint64_t second);

/* The key's index. A new key is inserted with `fresh`, so `== fresh` tells that it was new. */
uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, uint32_t fresh);

void map_deinit(struct map *map);
