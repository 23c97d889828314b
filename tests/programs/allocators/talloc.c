/* With an argument, every object comes from a pool, where malloc sees none of them. */
#include <talloc.h>

#include "allocators/books.h"

static void *root;

SEEDS(talloc_asprintf(root, "%*d", (int)size - 1, 1))

APART static void *with_child(void *parent)
{
	return talloc_size(parent, 500) != NULL ? parent : NULL;
}

SITE(size, 11, talloc_size(root, 11), talloc_free(block))
SITE(plain, 13, _talloc(root, 13), talloc_free(block))
SITE(parent, 17, with_child(talloc_zero_size(root, 17)), talloc_free(block))
SITE(array, 19 * sizeof(int), talloc_array(root, int, 19), talloc_free(block))
SITE(zero_array, 23 * sizeof(int), talloc_zero_array(root, int, 23), talloc_free(block))
SITE(memdup, 9, talloc_memdup(root, TEXT, 9), talloc_free(block))
SITE(named, 29, talloc_named(root, 29, "number %d", 1), talloc_free(block))
SITE(strdup, sizeof(TEXT), talloc_strdup(root, TEXT), talloc_free(block))
SITE(strndup, 7, talloc_strndup(root, TEXT, 6), talloc_free(block))
SITE(asprintf, 2001, talloc_asprintf(root, "%2000d", 1), talloc_free(block))
SITE(realloc, 310, talloc_realloc_size(root, by_seed(8), 310), talloc_free(block))
SITE(realloc_array, 37 * sizeof(int), talloc_realloc(root, by_seed(8), int, 37), talloc_free(block))
SITE(append, 8 + 20, talloc_strdup_append(by_seed(8), TEXT), talloc_free(block))
SITE(append_part, 8 + 6, talloc_strndup_append_buffer(by_seed(8), TEXT, 6), talloc_free(block))
SITE(append_printf, 8 + 41, talloc_asprintf_append(by_seed(8), "%41d", 1), talloc_free(block))

int main(int argc, char **argv)
{
	(void)argv;
	root = argc > 1 ? talloc_pool(NULL, 1 << 20) : talloc_new(NULL);
	return run_sites();
}
