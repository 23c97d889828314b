/*
 * An allocator under the standard names that takes nothing from libc's. It is built into the
 * executable, or hidden inside a library; with ONLY_NEW it replaces operator new alone.
 */
#include <new>
#include <stdint.h>
#include <string.h>

#include "allocators/books.h"

alignas(16) static char arena[1 << 20];
static size_t used;

static inline void *carve(size_t size)
{
	used += (size + 31) / 16 * 16;
	return &arena[used - (size + 15) / 16 * 16];
}

APART void *operator new(size_t size)
{
	return carve(size);
}

APART void operator delete(void *) noexcept
{
}

APART void operator delete(void *, size_t) noexcept
{
}

SITE(new, 31, operator new(31), operator delete(block))
SITE(new_then_sized, 41, operator new(41), operator delete(block, 41))

#ifndef ONLY_NEW
extern "C" {
/* The symbols of stdlib.h, without its visibility. */
void *own_malloc(size_t size) __asm__("malloc");
void *own_calloc(size_t count, size_t size) __asm__("calloc");
void *own_realloc(void *old, size_t size) __asm__("realloc");
void own_free(void *block) __asm__("free");

APART void *own_malloc(size_t size)
{
	return carve(size);
}

APART void *own_calloc(size_t count, size_t size)
{
	return own_malloc(count * size);
}

APART void *own_realloc(void *old, size_t size)
{
	return old != NULL ? memmove(carve(size), old, size) : carve(size);
}

APART void own_free(void *)
{
}
}

SEEDS(own_malloc(size))

SITE(malloc, 11, own_malloc(11), own_free(block))
SITE(calloc, 3 * 13, own_calloc(3, 13), own_free(block))
SITE(realloc, 900, own_realloc(by_seed(8), 900), own_free(block))
#endif

int main()
{
	return run_sites();
}
