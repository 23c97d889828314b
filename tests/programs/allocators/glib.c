#include <glib.h>

#include "allocators/books.h"

SEEDS(g_malloc(size))

struct link {
	long value;
	struct link *next;
};

SITE(malloc, 11, g_malloc(11), g_free(block))
SITE(malloc_then_libc, 13, g_malloc0(13), free(block))
SITE(malloc_n, 3 * 17, g_malloc_n(3, 17), g_free(block))
SITE(malloc0_n, 3 * 19, g_malloc0_n(3, 19), g_free(block))
SITE(try_malloc, 23, g_try_malloc(23), g_free(block))
SITE(try_malloc0, 29, g_try_malloc0(29), g_free(block))
SITE(try_malloc_n, 2 * 31, g_try_malloc_n(2, 31), g_free(block))
SITE(try_malloc0_n, 2 * 37, g_try_malloc0_n(2, 37), g_free(block))
SITE(aligned, 2 * 64, g_aligned_alloc0(2, 64, 64), g_aligned_free(block))
SITE(realloc, 410, g_realloc(by_seed(8), 410), (void)!g_realloc(block, 0))
SITE(realloc_n, 9 * 43, g_realloc_n(by_seed(8), 9, 43), g_free(block))
SITE(try_realloc, 470, g_try_realloc(by_seed(8), 470), g_free(block))
SITE(try_realloc_n, 9 * 53, g_try_realloc_n(by_seed(8), 9, 53), g_free(block))
SITE(strdup, sizeof(TEXT), (g_strdup)(TEXT), g_free(block))
SITE(strndup, 7, g_strndup(TEXT, 6), g_free(block))
SITE(strconcat, 5, g_strconcat("ab", "cd", NULL), g_free(block))
SITE(memdup, 9, g_memdup2(TEXT, 9), g_free(block))
SITE(printf, 301, g_strdup_printf("%300d", 1), g_free(block))
SITE(slice, 59, g_slice_alloc(59), g_slice_free1(59, block))
SITE(large_slice, 6100, g_slice_alloc0(6100), g_slice_free1(6100, block))
SITE(slice_copy, 20, g_slice_copy(20, TEXT), g_slice_free1(20, block))

APART static struct link *by_chain(struct link *next)
{
	struct link *link = g_slice_new(struct link);

	link->next = next;
	return link;
}

int main(void)
{
	struct link *chain = NULL;

	run_sites();
	for (int i = 0; i < 1000; i++)
		chain = by_chain(chain);
	g_slice_free_chain(struct link, chain->next, next);
	print_books("by_chain", 1000, 1000 * sizeof(*chain), sizeof(*chain));
	return 0;
}
