/* A stable sort in linear time, for many items with small keys. Uses no heap. */
#pragma once

#include "base/compiler.h"

struct keyed {
	uint32_t key;
	uint32_t value;
};

/* `spare` has room for `count` items too. Returns whichever of the two holds the result. */
struct keyed *radix_sort(struct keyed *items, struct keyed *spare, size_t count);
