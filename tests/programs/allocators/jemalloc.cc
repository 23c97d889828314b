#include <jemalloc/jemalloc.h>

#ifdef LEAVES_NAMES_TO_LIBC
#define aligned_alloc memalign
#endif

#include "allocators/standard.h"

APART static void *left_as_it_was(void *block)
{
	return xallocx(block, 1 << 20, 0, 0) < 1 << 20 ? block : NULL;
}

SITE(mallocx, 53, mallocx(53, MALLOCX_ZERO), dallocx(block, 0))
SITE(mallocx_then_sized, 59, mallocx(59, 0), sdallocx(block, 59, 0))
SITE(rallocx, 610, rallocx(by_seed(8), 610, 0), free(block))
SITE(xallocx, 112, xallocx(stored = by_seed(100), 112, 0, 0) == 112 ? stored : NULL, free(block))
SITE(failed_xallocx, 67, left_as_it_was(mallocx(67, 0)), free(block))

#if JEMALLOC_VERSION_MAJOR * 10000 + JEMALLOC_VERSION_MINOR * 100 + JEMALLOC_VERSION_BUGFIX > 50300
SITE(free_sized, 71, malloc(71), free_sized(block, 71))
SITE(free_aligned_sized, 128, aligned_alloc(64, 128), free_aligned_sized(block, 64, 128))
#endif

int main()
{
	return run_sites();
}
