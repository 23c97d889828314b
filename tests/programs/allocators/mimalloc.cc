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
