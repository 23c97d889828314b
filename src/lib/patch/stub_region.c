#include "patch/stub_region.h"

#include "base/hit_path.h"

static struct pool *pools;

struct pool *pool_first(void)
{
	return LOAD_ACQUIRE(pools);
}

void pool_add(struct pool *pool)
{
	pool->next = pools;
	STORE_RELEASE(pools, pool);
}

void pool_remove(struct pool *pool)
{
	struct pool **link = &pools;

	while (*link != pool)
		link = &(*link)->next;
	STORE_RELEASE(*link, pool->next);
}

static const struct site *last_site_before(const struct pool *pool, uintptr_t address)
{
	const struct site *first = pool->sites;

	for (size_t count = pool->site_count; count > 1; count -= count / 2)
		if (first[count / 2].address < address)
			first += count / 2;
	return first;
}

const struct site *pool_site_in(struct extent span)
{
	for (const struct pool *pool = pool_first(); pool != NULL;
	     pool = LOAD_ACQUIRE(pool->next)) {
		if (!extents_overlap(pool->patched, span))
			continue;
		const struct site *site = last_site_before(pool, span.end);

		if (extents_overlap((struct extent){site->address, site->address + site->moved},
				    span))
			return site;
	}
	return NULL;
}

bool probe_original_pc(uintptr_t *pc, size_t *pushed)
{
	const struct pool *pool = pool_first();

	while (pool != NULL && !extent_holds(pool->stubs, *pc))
		pool = LOAD_ACQUIRE(pool->next);
	if (pool == NULL)
		return false;
	const struct mark *mark = pool->marks;

	for (size_t count = pool->mark_count; count > 1; count -= count / 2)
		if (mark[count / 2].offset <= *pc - pool->stubs.start)
			mark += count / 2;
	*pc = mark->original;
	*pushed = mark->pushed;
	return true;
}
