/* With an argument, it ends by destroying a heap. */
#include <mimalloc.h>

#ifdef LEAVES_NAMES_TO_LIBC
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include <mimalloc-override.h>
#endif

#include "allocators/standard.h"

static mi_heap_t *heap;

SITE(mi_malloc, 53, mi_malloc(53), mi_free(block))
SITE(mi_small, 59, mi_malloc_small(59), mi_free_size(block, 59))
SITE(mi_zalloc, 61, mi_zalloc(61), mi_cfree(block))
SITE(mi_zalloc_small, 67, mi_zalloc_small(67), mi_free(block))
SITE(mi_mallocn, 3 * 71, mi_mallocn(3, 71), mi_free(block))
SITE(mi_aligned, 73, mi_malloc_aligned(73, 256), mi_free_aligned(block, 256))
SITE(mi_aligned_at, 79, mi_zalloc_aligned_at(79, 64, 8), mi_free(block))
SITE(mi_calloc_aligned, 2 * 83, mi_calloc_aligned(2, 83, 64), mi_free(block))
SITE(mi_strdup, sizeof(TEXT), mi_strdup(TEXT), mi_free(block))
SITE(mi_strndup, 7, mi_strndup(TEXT, 6), mi_free(block))
SITE(mi_mbsdup, 3, mi_mbsdup((const unsigned char *)"ab"), mi_free(block))
SITE(mi_reallocn, 9 * 89, mi_reallocn(by_seed(8), 9, 89), mi_free(block))
SITE(mi_rezalloc, 970, mi_rezalloc(by_seed(8), 970), mi_free(block))
SITE(mi_recalloc, 4 * 101, mi_aligned_recalloc(by_seed(8), 4, 101, 64), mi_free(block))
SITE(mi_expand, 107, mi_expand(by_seed(110), 107), mi_free(block))
SITE(mi_new_n, 3 * 109, mi_new_n(3, 109), mi_free(block))
SITE(mi_new_realloc, 1130, mi_new_realloc(by_seed(8), 1130), mi_free(block))
SITE(mi_heap_malloc, 127, mi_heap_malloc(heap, 127), mi_free(block))
SITE(mi_heap_calloc, 3 * 131, mi_heap_calloc_aligned(heap, 3, 131, 64), mi_free(block))
SITE(mi_heap_realloc, 1370, mi_heap_realloc(heap, by_seed(8), 1370), mi_free(block))
SITE(mi_heap_strndup, sizeof(TEXT), mi_heap_strndup(heap, TEXT, 99), mi_free(block))

#if MI_MALLOC_VERSION >= 30400
static size_t usable;

SITE(mi_umalloc, 139, mi_umalloc(139, NULL), mi_ufree(block, NULL))
SITE(mi_urealloc, 1490, mi_urealloc(by_seed(8), 1490, &usable, &usable), mi_free(block))
SITE(mi_theap_malloc, 151, mi_theap_malloc(mi_theap_get_default(), 151), mi_free_small(block))
SITE(mi_theap_calloc, 2 * 157, mi_theap_calloc(mi_theap_get_default(), 2, 157), mi_free(block))
#endif

#if MI_MALLOC_VERSION >= 30600
#define THEAP mi_theap_get_default()

SITE(mi_nonnull, 163, mi_malloc_small(163), mi_free_small_nonnull(block))
SITE(mi_local, 167, mi_theap_malloc_small(THEAP, 167), mi_free_small_local(block))
SITE(mi_local_nonnull, 173, mi_theap_zalloc_small(THEAP, 173), mi_free_small_local_nonnull(block))
SITE(mi_theap_zalloc, 179, mi_theap_zalloc(THEAP, 179), mi_free_size(block, 179))
SITE(mi_theap_aligned, 181, mi_theap_malloc_aligned(THEAP, 181, 128), mi_free(block))
SITE(mi_theap_zeroed_aligned, 191, mi_theap_zalloc_aligned(THEAP, 191, 128), mi_free(block))
SITE(mi_theap_realloc, 1930, mi_theap_realloc(THEAP, by_seed(8), 1930), mi_free(block))
SITE(mi_theap_rezalloc, 1970, mi_theap_rezalloc(THEAP, by_seed(8), 1970), mi_free(block))
SITE(mi_theap_new, 199, mi_theap_alloc_new(THEAP, 199), mi_free(block))
SITE(mi_theap_new_n, 3 * 211, mi_theap_alloc_new_n(THEAP, 3, 211), mi_free(block))
SITE(mi_theap_nothrow, 223, mi_theap_alloc_new_nothrow(THEAP, 223), mi_free(block))

/* Other systems' names, which a build that replaces malloc defines too. */
extern "C" {
void *libc_memalign(size_t, size_t) __asm__("__libc_memalign");
void *libc_valloc(size_t) __asm__("__libc_valloc");
void *libc_pvalloc(size_t) __asm__("__libc_pvalloc");
int libc_posix_memalign(void **, size_t, size_t) __asm__("__posix_memalign");
void *windows_aligned_malloc(size_t, size_t) __asm__("_aligned_malloc");
void *reallocf(void *, size_t);
int reallocarr(void *, size_t, size_t);
void cfree(void *);
void vfree(void *);
}

SITE(libc_memalign, 227, libc_memalign(64, 227), cfree(block))
SITE(libc_valloc, 229, libc_valloc(229), vfree(block))
SITE(libc_pvalloc, 233, libc_pvalloc(233), free(block))
SITE(libc_posix_memalign, 239, libc_posix_memalign(&stored, 64, 239) ? NULL : stored, free(block))
SITE(windows_aligned_malloc, 256, windows_aligned_malloc(256, 256), free(block))
SITE(reallocf, 2410, reallocf(by_seed(8), 2410), free(block))
SITE(reallocarr, 9 * 251, (stored = by_seed(8), reallocarr(&stored, 9, 251)) ? NULL : stored,
     free(block))
#endif
SITE(mi_reallocarr, 9 * 257, (stored = by_seed(8), mi_reallocarr(&stored, 9, 257)) ? NULL : stored,
     mi_free(block))
SITE(mi_realpath, 2, mi_realpath("/", NULL), mi_free(block))

int main(int argc, char **)
{
	heap = mi_heap_new();
	run_sites();
	if (argc > 1)
		mi_heap_destroy(heap);
	else
		mi_heap_delete(heap);
}
