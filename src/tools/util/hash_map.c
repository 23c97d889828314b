#include "util/hash_map.h"

#include "base/text.h"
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

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = length, word;

	for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = hash64_pair(hash, word);
	}
	for (word = 0; length > 0; length--)
		word = word << 8 | (uint8_t)*text++;
	return hash64_pair(hash, word);
}

const char *pool_intern(struct pool *pool, const char *text)
{
	const size_t length = strlen(text);
	const uint64_t hash = hash_text(text, length);
	const uint32_t fresh = (uint32_t)pool->count;
	uint32_t known;

	for (size_t rival = 0; (known = map_intern(&pool->by_hash, hash, rival, fresh)) < fresh;
	     rival++)
		if (strcmp(pool->texts[known], text) == 0)
			return pool->texts[known];
	char *copy = memory_checked(arena_alloc(&pool->arena, length + 1));

	APPEND(pool->texts, pool->count) = memcpy(copy, text, length + 1);
	return copy;
}

const char *pool_clean(struct pool *pool, const char *text)
{
	if (text_is_clean(text))
		return pool_intern(pool, text);
	AUTO(memory_release) char *clean = memory_clean(text, strlen(text));

	return pool_intern(pool, clean);
}

const char *pool_format(struct pool *pool, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO(memory_release) char *text = memory_vformat(format, arguments);
	va_end(arguments);
	return pool_clean(pool, text);
}

void pool_deinit(struct pool *pool)
{
	arena_deinit(&pool->arena);
	map_deinit(&pool->by_hash);
	free((void *)pool->texts);
	*pool = (struct pool){0};
}
