/*
 * Where each pool's blocks lie, so that a reset can find them. Each thread that allocates from a
 * pool has an entry of its own for it, with the groups of cells that it has used; the cells name
 * the entry as their owner. So there is one writer to an entry, and no lock. Hit path.
 */
#pragma once

#include "shadow/shadow.h"

/* Block owners from here up are pool entries; those below are recorders. */
#define POOL_OWNERS (1U << (BLOCK_OWNER_BITS - 1))

struct pool_index *pool_index_new(void);

/*
 * Notes a group of cells for `pool`. `owner` has the entry that this recorder used last, or 0, and
 * gets the one for the block. False when there is no room.
 */
bool pool_index_add(struct pool_index *pools, uintptr_t pool, uint32_t thread, uintptr_t group,
		    uint32_t *owner);

uint32_t pool_index_thread(const struct pool_index *pools, uint32_t owner);
uintptr_t pool_index_pool(const struct pool_index *pools, uint32_t owner);

/* Takes the blocks of one pool, or for NULL of every pool, out of `blocks`. */
void pool_index_reset(struct pool_index *pools, const uintptr_t *pool, struct shadow *shadow,
		      block_visitor *taken, void *context);
