/* Hashes of numbers, for tables whose size is a power of two. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

ALWAYS_INLINE uint32_t hash32_pair(uint32_t first, uint32_t second)
{
	const uint64_t product = ((uint64_t)first << 32 | second) * 0x9e3779b97f4a7c15U;

	return (uint32_t)(product >> 32);
}

/* One of `count` buckets, by the product's high bits, which depend on all of the number's. */
ALWAYS_INLINE uint32_t hash32_bucket(uint32_t number, uint32_t count)
{
	return number * 0x9e3779b1U / (UINT32_MAX / count + 1);
}

static inline uint64_t hash64_pair(uint64_t first, uint64_t second)
{
	uint64_t hash = (first * 0x9e3779b97f4a7c15U + second) * 0xd6e8feb86659fd93U;

	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
	return hash ^ hash >> 32;
}
