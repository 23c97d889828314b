/*
 * Zeroed memory for tables that any thread extends during a hit, without a lock. It is mapped in
 * slabs that grow with the total, so it starts small and needs few mappings. A zeroed arena is
 * empty. Safe on the hit path.
 */
#pragma once

#include "base/compiler.h"

struct shared_arena {
	struct slab *newest;
};

/*
 * `alignment` is at most a page, and the same at every call for one arena; `size` is a multiple of
 * it. NULL if there is no memory, or if the arenas have reached their share of a limit on address
 * space: the rest is the program's.
 */
void *shared_arena_alloc(struct shared_arena *arena, size_t size, size_t alignment);

/* No thread may be using the arena or its memory. */
void shared_arena_deinit(struct shared_arena *arena);
