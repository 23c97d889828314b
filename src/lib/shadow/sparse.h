/*
 * A region's sparse entries: blocks of any size at any address, at 24 bytes each. An entry is
 * claimed by compare-and-swap and never moves, and nodes are never freed, so any thread may put and
 * take without a lock, as long as no two do so for one address. Hit path.
 */
#pragma once

#include "format/shadow_layout.h"
#include "os/shared_arena.h"

typedef void block_visitor(void *context, uintptr_t address, struct block block);

/* The address must have no entry yet. Returns the trie's level that took it, or -1 without memory.
 */
int sparse_put(struct shadow_region *region, struct shared_arena *arena, uintptr_t address,
	       struct block block);

/* The block at `address`, or NULL. */
const struct block *sparse_find(const struct shadow_region *region, uintptr_t address);

/* Removes and returns it. */
struct block sparse_take(struct shadow_region *region, uintptr_t address);

/* Visits the blocks in a range of the region. `visit` may take them. */
void sparse_visit(const struct shadow_region *region, uintptr_t start, size_t length,
		  block_visitor *visit, void *context);
