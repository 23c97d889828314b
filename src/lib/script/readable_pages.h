/*
 * The pages that the kernel has said can be read, so that following an interpreter's pointers never
 * faults and seldom takes a system call. For one thread. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "base/compiler.h"

#define READABLE_PAGE_SLOTS 1024U

/* A zeroed one is empty. It forgets everything when it is half full. */
struct readable_pages {
	size_t count;
	uintptr_t ends[READABLE_PAGE_SLOTS]; /* the last byte of a page, which is never 0 */
};

void pages_forget(struct readable_pages *pages);

ALWAYS_INLINE size_t pages_home(uintptr_t address)
{
	return ((uint32_t)(address / PAGE_BYTES) * 0x9e3779b1U >> 16) % READABLE_PAGE_SLOTS;
}

bool pages_hold_slow(struct readable_pages *pages, uintptr_t address, size_t size);

/* Whether `size` bytes at `address` can be read. `size` is not 0. */
ALWAYS_INLINE bool pages_hold(struct readable_pages *pages, uintptr_t address, size_t size)
{
	const uintptr_t end = address | (PAGE_BYTES - 1);

	return LIKELY(pages->ends[pages_home(address)] == end && size - 1 <= end - address) ||
	       pages_hold_slow(pages, address, size);
}
