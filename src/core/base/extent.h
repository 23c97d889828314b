/* A half-open range of addresses, [start, end). Safe on the hit path. */
#pragma once

#include "base/compiler.h"

struct extent {
	uintptr_t start, end;
};

static inline bool extent_holds(struct extent span, uintptr_t address)
{
	return address >= span.start && address < span.end;
}

static inline bool extents_overlap(struct extent a, struct extent b)
{
	return a.start < b.end && b.start < a.end;
}
