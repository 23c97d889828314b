#include "writer/edge_table.h"

#include "os/syscall.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 256U
/* A small table is kept sparser, since a collision costs more there than the memory does. */
#define SMALL_ENTRIES ((size_t)1 << 14)

static size_t bytes_of(size_t mask)
{
	return (mask + 1) * sizeof(struct link);
}

/* That link's entry, or the empty one where it belongs. */
ALWAYS_INLINE struct link *search(struct link *entries, size_t mask, uint32_t from, uint32_t key)
{
	for (size_t i = hash_pair(from, key);; i++) {
		struct link *entry = &entries[i & mask];

		if (LIKELY(entry->from == from && entry->key == key) || entry->from == 0)
			return entry;
	}
}

uint32_t links_find(const struct links *links, uint32_t from, uint32_t key)
{
	if (links->entries == NULL)
		return 0;
	const struct link *entry = search(links->entries, links->mask, from, key);

	return entry->from != 0 ? entry->value : 0;
}

RARE static bool grow(struct links *links)
{
	const struct links old = *links;
	const size_t factor = old.mask < SMALL_ENTRIES ? 4 : 2;
	const size_t mask = MAX_OF((old.mask + 1) * factor, FIRST_ENTRIES) - 1;
	struct link *entries =
		mask < SIZE_MAX / 2 / sizeof(*entries) ? sys_map_dense(bytes_of(mask)) : NULL;

	if (entries == NULL)
		return false;
	for (size_t i = 0; old.entries != NULL && i <= old.mask; i++)
		if (old.entries[i].from != 0)
			*search(entries, mask, old.entries[i].from, old.entries[i].key) =
				old.entries[i];
	links->entries = entries;
	SIGNAL_FENCE();
	links->mask = mask;
	sys_unmap(old.entries, bytes_of(old.mask));
	return true;
}

bool links_set(struct links *links, uint32_t from, uint32_t key, uint32_t value)
{
	if (links->count >= links->mask / (links->mask < SMALL_ENTRIES ? 4 : 2) && !grow(links))
		return false;
	struct link *entry = search(links->entries, links->mask, from, key);

	links->count += entry->from == 0;
	entry->key = key;
	entry->value = value;
	SIGNAL_FENCE();
	entry->from = from;
	return true;
}

void links_forget(struct links *links, uint32_t bit)
{
	for (size_t i = 0; links->count != 0 && i <= links->mask; i++)
		if (links->entries[i].key & bit)
			links->entries[i].value = 0;
}

void links_clear(struct links *links)
{
	if (links->count != 0)
		sys_zero(links->entries, bytes_of(links->mask));
	links->count = 0;
}
