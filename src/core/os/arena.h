/*
 * Memory from mmap that is all given back at once. One thread at a time; a zeroed arena is empty.
 * Safe on the hit path.
 */
#pragma once

#include "base/compiler.h"

struct arena {
	struct arena_block *newest;
};

/* Zeroed and aligned to 16 bytes, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy of `length` bytes with a NUL after them, or NULL. */
char *arena_text(struct arena *arena, const char *text, size_t length);

void arena_deinit(struct arena *arena);
