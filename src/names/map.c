#include "names/map.h"

#include "common/text.h"
#include "names/memory.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

struct map_slot {
	uint64_t first, second;
	uint32_t index;
	bool used;
};

struct pool_slot {
	const char *text;
	uint64_t hash;
};

static struct map_slot *find_slot(const struct map *map, uint64_t first, uint64_t second)
{
	for (size_t at = hash_pair(first, second);; at++) {
		struct map_slot *slot = &map->slots[at & (map->capacity - 1)];

		if (!slot->used || (slot->first == first && slot->second == second))
			return slot;
	}
}

uint32_t map_get(const struct map *map, uint64_t first, uint64_t second)
{
	if (map->count == 0)
		return MAP_ABSENT;
	const struct map_slot *slot = find_slot(map, first, second);

	return slot->used ? slot->index : MAP_ABSENT;
}

static void grow_map(struct map *map)
{
	const struct map old = *map;

	map->capacity = MAX_OF(2 * old.capacity, FIRST_CAPACITY);
	map->slots = NEW_ARRAY(struct map_slot, map->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].used)
			*find_slot(map, old.slots[i].first, old.slots[i].second) = old.slots[i];
	free(old.slots);
}

uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, uint32_t fresh)
{
	if (4 * map->count >= 3 * map->capacity)
		grow_map(map);
	struct map_slot *slot = find_slot(map, first, second);

	if (!slot->used) {
		*slot = (struct map_slot){first, second, fresh, true};
		map->count++;
	}
	return slot->index;
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = length;

	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, text + at, MIN_OF(sizeof(word), length - at));
		hash = hash_pair(hash, word);
	}
	return hash;
}

static struct pool_slot *find_text(const struct pool *pool, const char *text, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		struct pool_slot *slot = &pool->slots[at & (pool->capacity - 1)];

		if (slot->text == NULL || (slot->hash == hash && strcmp(slot->text, text) == 0))
			return slot;
	}
}

static void grow_pool(struct pool *pool)
{
	struct pool_slot *old = pool->slots;
	const size_t old_capacity = pool->capacity;

	pool->capacity = MAX_OF(2 * old_capacity, FIRST_CAPACITY);
	pool->slots = NEW_ARRAY(struct pool_slot, pool->capacity);
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].text != NULL)
			*find_text(pool, old[i].text, old[i].hash) = old[i];
	free(old);
}

const char *pool_intern(struct pool *pool, const char *text)
{
	if (4 * pool->count >= 3 * pool->capacity)
		grow_pool(pool);
	const size_t length = strlen(text);
	const uint64_t hash = hash_text(text, length);
	struct pool_slot *slot = find_text(pool, text, hash);

	if (slot->text == NULL) {
		slot->text = memory_checked(arena_text(&pool->arena, text, length));
		slot->hash = hash;
		pool->count++;
	}
	return slot->text;
}

const char *pool_clean(struct pool *pool, const char *text)
{
	if (text_is_clean(text))
		return pool_intern(pool, text);
	const size_t length = strlen(text);
	AUTO(memory_release) char *clean = NEW_ARRAY(char, TEXT_CLEAN_BYTES(length));

	text_clean(clean, TEXT_CLEAN_BYTES(length), text, length);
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
	free(pool->slots);
	*pool = (struct pool){0};
}
