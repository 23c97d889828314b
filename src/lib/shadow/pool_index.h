/*
 * Where each pool's blocks lie, so that a reset can find them. Each thread that allocates from a
 * pool has an entry of its own for it, with the shadow's groups that it has used, and those blocks
 * name the entry as their owner. So an entry has one writer, and needs no lock. Hit path.
 */
#pragma once

#include "shadow/shadow.h"

/* NULL without memory. */
struct pool_index *pool_index_new(void);

/* No thread may be using it. */
void pool_index_delete(struct pool_index *pools);

/*
 * Notes a group of cells for `pool`. `owner` has the entry that this thread used last, or 0, and
 * gets the one for the block. False when there is no room.
 */
bool pool_index_add(struct pool_index *pools, uintptr_t pool, uint32_t thread, uintptr_t group,
		    uint32_t *owner);

/* What a block's owner of POOL_OWNERS or more stands for. */
uint32_t pool_index_thread(const struct pool_index *pools, uint32_t owner);
uintptr_t pool_index_pool(const struct pool_index *pools, uint32_t owner);

/* Takes the blocks of one pool, or for NULL of every pool, out of the shadow. */
void pool_index_reset(struct pool_index *pools, const uintptr_t *pool, struct shadow *shadow,
		      block_visitor *taken, void *context);
