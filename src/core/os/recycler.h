/*
 * Structs of one size, for what comes and goes with a library. A hit in another thread may still be
 * reading one that is given back, so it stays as it is until many more have been. Not thread-safe.
 */
#pragma once

#include "os/arena.h"

#define RECYCLER_DELAY 32

/* A zeroed one is empty. */
struct recycler {
	struct arena arena;
	void *waiting[RECYCLER_DELAY];
	size_t next;
	struct recycled *unused;
};

/* Zeroed, or NULL. */
void *recycler_take(struct recycler *recycler, size_t size);

void recycler_give_back(struct recycler *recycler, void *item);
