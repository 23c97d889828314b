#include "util/hash_map.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

struct map_item {
	uint64_t first, second;
	uint32_t index;
};

/*
 * Only the slots are reached at random, so they are small. One holds an item's number plus one,
 * and bits of its hash in the room that is left above that. An empty one is 0.
 */
static uint32_t number_mask(const struct map *map)
{
	return (uint32_t)(map->capacity - 1);
}

static uint32_t tag_of(const struct map *map, uint64_t hash)
{
	return (uint32_t)(hash >> 32) & ~number_mask(map);
}

static const struct map_item *item_in(const struct map *map, uint32_t slot)
{
	return &map->items[(slot & number_mask(map)) - 1];
}

/* The key's slot, or the empty one that it would take. */
ALWAYS_INLINE uint32_t *find_slot(const struct map *map, uint64_t first, uint64_t second)
{
	const uint64_t hash = hash64_pair(first, second);

	for (size_t at = hash;; at++) {
		uint32_t *slot = &map->slots[at & number_mask(map)];

		if (*slot == 0 ||
		    ((*slot & ~number_mask(map)) == tag_of(map, hash) &&
		     item_in(map, *slot)->first == first && item_in(map, *slot)->second == second))
			return slot;
	}
}

uint32_t map_get(const struct map *map, uint64_t first, uint64_t second)
{
	const uint32_t slot = map->count > 0 ? *find_slot(map, first, second) : 0;

	return slot != 0 ? item_in(map, slot)->index : MAP_ABSENT;
}

static uint32_t slot_for(const struct map *map, size_t number)
{
	const struct map_item *item = &map->items[number];

	return tag_of(map, hash64_pair(item->first, item->second)) | (uint32_t)(number + 1);
}

static void grow(struct map *map)
{
	map->capacity = MAX_OF(2 * map->capacity, FIRST_CAPACITY);
	/* Not calloc: a fresh page that is read before it is written faults twice. */
	map->slots = memory_resize(map->slots, map->capacity, sizeof(*map->slots));
	memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	for (size_t i = 0; i < map->count; i++)
		*find_slot(map, map->items[i].first, map->items[i].second) = slot_for(map, i);
}

uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, uint32_t fresh)
{
	if (2 * map->count >= map->capacity)
		grow(map);
	uint32_t *slot = find_slot(map, first, second);

	if (*slot == 0) {
		APPEND(map->items, map->count) = (struct map_item){first, second, fresh};
		*slot = slot_for(map, map->count - 1);
	}
	return item_in(map, *slot)->index;
}

void map_deinit(struct map *map)
{
	free(map->items);
	free(map->slots);
	*map = (struct map){0};
}
