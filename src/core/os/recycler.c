#include "os/recycler.h"

#include "base/hit_path.h"

struct recycled {
	struct recycled *next;
};

void *recycler_take(struct recycler *recycler, size_t size)
{
	struct recycled *item = recycler->unused;

	if (item == NULL)
		return arena_alloc(&recycler->arena, size);
	recycler->unused = item->next;
	return __builtin_memset(item, 0, size);
}

void recycler_give_back(struct recycler *recycler, void *item)
{
	void **place = &recycler->waiting[recycler->next++ % RECYCLER_DELAY];
	struct recycled *oldest = *place;

	*place = item;
	if (oldest == NULL)
		return;
	oldest->next = recycler->unused;
	recycler->unused = oldest;
}
