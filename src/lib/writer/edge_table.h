/* A hash table from a pair of numbers to a third, for one thread. Safe to abandon. Hit path. */
#pragma once

#include "base/compiler.h"

struct link {
	uint32_t from; /* 0 in an empty entry */
	uint32_t key;
	uint32_t value;
};

/* A zeroed one is empty. */
struct links {
	struct link *entries;
	size_t mask;
	size_t count;
};

ALWAYS_INLINE uint32_t hash_pair(uint32_t first, uint32_t second)
{
	const uint64_t product = ((uint64_t)first << 32 | second) * 0x9e3779b97f4a7c15U;

	return (uint32_t)(product >> 32);
}

/* 0 if there is none. */
uint32_t links_find(const struct links *links, uint32_t from, uint32_t key);

/* False when there is no memory. */
bool links_set(struct links *links, uint32_t from, uint32_t key, uint32_t value);

/* Forgets the values of the keys that have `bit`. */
void links_forget(struct links *links, uint32_t bit);

/* The memory stays mapped. */
void links_clear(struct links *links);
