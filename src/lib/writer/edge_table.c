#include "writer/edge_table.h"

#include "os/vm.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 256U
/* A small table is kept sparser, since a collision costs more there than the memory does. */
#define SMALL_ENTRIES ((size_t)1 << 14)

static size_t bytes_of(size_t mask)
{
	return (mask + 1) * sizeof(struct edge);
}

/* That edge's entry, or the empty one where it belongs. */
ALWAYS_INLINE struct edge *search(struct edge *entries, size_t mask, uint32_t from, uint32_t key)
{
	for (size_t i = hash32_pair(from, key);; i++) {
		struct edge *entry = &entries[i & mask];

		if (LIKELY(entry->from == from && entry->key == key) || entry->from == 0)
			return entry;
	}
}

uint32_t edge_table_find(const struct edge_table *table, uint32_t from, uint32_t key)
{
	if (table->entries == NULL)
		return 0;
	const struct edge *entry = search(table->entries, table->mask, from, key);

	return entry->from != 0 ? entry->value : 0;
}

COLD static bool grow(struct edge_table *table)
{
	const struct edge_table old = *table;
	const size_t factor = old.mask < SMALL_ENTRIES ? 4 : 2;
	const size_t mask = MAX_OF((old.mask + 1) * factor, FIRST_ENTRIES) - 1;
	struct edge *entries =
		mask < SIZE_MAX / 2 / sizeof(*entries) ? vm_map_dense(bytes_of(mask)) : NULL;

	if (entries == NULL)
		return false;
	for (size_t i = 0; old.entries != NULL && i <= old.mask; i++)
		if (old.entries[i].from != 0)
			*search(entries, mask, old.entries[i].from, old.entries[i].key) =
				old.entries[i];
	table->entries = entries;
	SIGNAL_FENCE();
	table->mask = mask;
	vm_unmap(old.entries, bytes_of(old.mask));
	return true;
}

bool edge_table_set(struct edge_table *table, uint32_t from, uint32_t key, uint32_t value)
{
	if (table->count >= table->mask / (table->mask < SMALL_ENTRIES ? 4 : 2) && !grow(table))
		return false;
	struct edge *entry = search(table->entries, table->mask, from, key);

	table->count += entry->from == 0;
	entry->key = key;
	entry->value = value;
	SIGNAL_FENCE();
	entry->from = from;
	return true;
}

void edge_table_forget(struct edge_table *table, uint32_t bit)
{
	for (size_t i = 0; table->count != 0 && i <= table->mask; i++)
		if (table->entries[i].key & bit)
			table->entries[i].value = 0;
}

void edge_table_clear(struct edge_table *table)
{
	if (table->count != 0)
		vm_zero(table->entries, bytes_of(table->mask));
	table->count = 0;
}
