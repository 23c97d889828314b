/* A user's allocator, for --alloc=take --free=give. Its blocks are addresses that nobody reads. */
#pragma once

#include "hazard.h"

#define POOL_START 0x10000000
#ifndef POOL_BLOCKS
#define POOL_BLOCKS 65536
#endif

static long pool_taken;

/* If set, it runs in the middle of `take`. */
static void (*volatile inside_take)(size_t size);

OPAQUE void *take(size_t size)
{
	if (inside_take != NULL)
		inside_take(size);
	long number = __atomic_add_fetch(&pool_taken, 1, __ATOMIC_RELAXED);

	return (void *)(POOL_START + number % POOL_BLOCKS * 64);
}

OPAQUE void give(void *block)
{
	/* Room for a jump, and on i386 no call first. */
	__asm__ volatile(".fill 5, 1, 0x90");
}
