#include "os/page_table.h"

#include <sys/mman.h>

#include "os/sys_mmap.h"

#include "base/hit_path.h"

#define NODE_BYTES (PAGE_TABLE_WIDTH * sizeof(page_entry))
#define SLAB_NODES 32U

/* Enough for a run that records only our own mappings. Untouched nodes cost nothing. */
static page_entry first_slab[SLAB_NODES][PAGE_TABLE_WIDTH] __attribute__((aligned(NODE_BYTES)));
/* The address of the current slab, plus the number of its nodes that are taken. */
static char *slab_cursor = (char *)first_slab;

struct page_table ledger;

/* Not by os/vm.h, which enters each of its mappings in a page table. */
static bool add_slab(char *full)
{
	const long slab = sys_mmap(NULL, sizeof(first_slab), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	const uint64_t page = (uintptr_t)slab / PAGE_BYTES;

	if (sys_failed(slab))
		return false;
	if (COMPARE_AND_SWAP(slab_cursor, full, (char *)slab))
		page_table_fill(&ledger, page, page + sizeof(first_slab) / PAGE_BYTES,
				PAGE_TABLE_OURS);
	else
		SYS(munmap, slab, sizeof(first_slab));
	return true;
}

static page_entry *new_node(void)
{
	for (;;) {
		char *seen = LOAD_ACQUIRE(slab_cursor);
		const size_t taken = (uintptr_t)seen % NODE_BYTES;

		if (taken == SLAB_NODES && !add_slab(seen))
			return NULL;
		if (taken < SLAB_NODES && COMPARE_AND_SWAP(slab_cursor, seen, seen + 1))
			return (page_entry *)(seen - taken + taken * NODE_BYTES);
	}
}

/* Turns an entry into a node of equal entries. A thread that loses the race wastes its node. */
static bool split(page_entry *entry, uint64_t value)
{
	page_entry *node = new_node();

	if (node == NULL)
		return false;
	/* Even a zero is written, since a page that is read first takes two faults. */
	node[0] = value;
	for (size_t i = 1; value != 0 && i < PAGE_TABLE_WIDTH; i++)
		node[i] = value & ~PAGE_TABLE_FIRST;
	(void)COMPARE_AND_SWAP(*entry, value, (uintptr_t)node | PAGE_TABLE_NODE);
	return true;
}

static uint64_t keys_at(unsigned level)
{
	return (uint64_t)1 << (level * PAGE_TABLE_BITS);
}

/* The entry for `key` in the node that `value`, an entry of `level`, leads to. */
static page_entry *child(uint64_t value, unsigned level, uint64_t key)
{
	page_entry *node = (page_entry *)(uintptr_t)(value - PAGE_TABLE_NODE);

	return &node[(key >> ((level - 1) * PAGE_TABLE_BITS)) & (PAGE_TABLE_WIDTH - 1)];
}

/* Finds the lowest entry that exists for the cursor's key. */
static void descend(struct page_cursor *cursor)
{
	unsigned level = PAGE_TABLE_LEVELS;

	cursor->entry = &cursor->table->root;
	for (;; level--) {
		cursor->value = LOAD_ACQUIRE(*cursor->entry);
		if (level == 0 || !(cursor->value & PAGE_TABLE_NODE))
			break;
		cursor->entry = child(cursor->value, level, cursor->key);
	}
	cursor->count = keys_at(level);
}

bool page_cursor_next(struct page_cursor *cursor)
{
	const uint64_t end = MIN_OF(cursor->end, PAGE_TABLE_KEYS);

	cursor->key += cursor->count;
	for (bool is_at_leaf = cursor->count == 1; cursor->key < end;
	     is_at_leaf = cursor->count == 1 && cursor->value == 0) {
		/* Nodes are never removed, so a leaf's neighbour needs no search. */
		if (is_at_leaf && cursor->key % PAGE_TABLE_WIDTH != 0)
			cursor->value = LOAD_ACQUIRE(*++cursor->entry);
		else
			descend(cursor);

		const uint64_t skipped = cursor->key & (cursor->count - 1);

		if (cursor->value == 0 && !cursor->visits_empty) {
			cursor->key += cursor->count - skipped;
		} else if (skipped == 0 && cursor->count <= end - cursor->key) {
			return true;
		} else if (!split(cursor->entry, cursor->value)) {
			cursor->has_failed = true;
			break;
		}
	}
	return false;
}

bool page_cursor_put(struct page_cursor *cursor, uint64_t value)
{
	if (COMPARE_AND_SWAP(*cursor->entry, cursor->value, value))
		return true;
	cursor->count = 0;
	return false;
}

page_entry *page_table_entry_at(struct page_table *table, uint64_t key)
{
	struct page_cursor cursor = {.table = table, .key = key};

	while (key < PAGE_TABLE_KEYS) {
		descend(&cursor);
		if (cursor.value == 0)
			break;
		if ((key & (cursor.count - 1)) == 0)
			return cursor.entry;
		if (!split(cursor.entry, cursor.value))
			break;
	}
	return NULL;
}

page_entry *page_table_leaf(struct page_table *table, uint64_t key)
{
	page_entry *entry = &table->root;

	for (unsigned level = PAGE_TABLE_LEVELS; level > 0; level--) {
		if (UNLIKELY(LOAD_ACQUIRE(*entry) == 0) && !split(entry, 0))
			return NULL;
		entry = child(LOAD_ACQUIRE(*entry), level, key);
	}
	return entry;
}

void page_table_fill(struct page_table *table, uint64_t key, uint64_t end, uint64_t value)
{
	struct page_cursor cursor = {
		.table = table, .key = key, .end = end, .visits_empty = value != 0};

	while (page_cursor_next(&cursor))
		(void)page_cursor_put(&cursor, value);
}
