/* Each block has a pool of its own, two levels below the one that is cleared or destroyed. */
#include <apr_pools.h>
#include <apr_strings.h>

#include "allocators/books.h"

/* The header has only the macro. */
void *(apr_pcalloc)(apr_pool_t *pool, apr_size_t size);

static apr_pool_t *parent;

APART static apr_pool_t *grandchild(void)
{
	apr_pool_t *child, *pool;

	apr_pool_create(&parent, NULL);
	apr_pool_create(&child, parent);
	apr_pool_create(&pool, child);
	return pool;
}

SITE(palloc, 11, apr_palloc(grandchild(), 11), apr_pool_destroy(parent))
SITE(large, 100000, apr_palloc(grandchild(), 100000), apr_pool_clear(parent))
SITE(pcalloc, 13, apr_pcalloc(grandchild(), 13), apr_pool_clear(parent))
SITE(pcalloc_function, 17, (apr_pcalloc)(grandchild(), 17), apr_pool_destroy(parent))
SITE(pstrdup, sizeof(TEXT), apr_pstrdup(grandchild(), TEXT), apr_pool_destroy(parent))
SITE(pstrcat, 41, apr_pstrcat(grandchild(), TEXT, TEXT, NULL), apr_pool_destroy(parent))
SITE(pmemdup, 9, apr_pmemdup(grandchild(), TEXT, 9), apr_pool_clear(parent))
SITE(psprintf, 301, apr_psprintf(grandchild(), "%300d", 1), apr_pool_destroy(parent))

int main(void)
{
	apr_initialize();
	return run_sites();
}
