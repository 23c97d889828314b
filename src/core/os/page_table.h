/*
 * A sparse array of 64-bit values, built like a processor's page table: an entry of an upper level
 * either leads to a node or stands for all the keys below it, so a range of any length takes few
 * entries. Threads may change different keys at once, without a lock. Nodes are never freed.
 * The scanner reads these tables from outside, so the layout is the same in both word sizes.
 * Safe on the hit path.
 */
#pragma once

#include "base/compiler.h"

#define PAGE_TABLE_LEVELS 5U
#define PAGE_TABLE_BITS 9U
#define PAGE_TABLE_WIDTH (1U << PAGE_TABLE_BITS)
#define PAGE_TABLE_KEYS ((uint64_t)1 << (PAGE_TABLE_LEVELS * PAGE_TABLE_BITS))

/* In an upper level: the other bits are the address of a node. */
#define PAGE_TABLE_NODE ((uint64_t)1)
/* In a value that stands for several keys: this bit belongs to the first of them alone. */
#define PAGE_TABLE_FIRST ((uint64_t)2)

typedef uint64_t page_entry __attribute__((aligned(8)));

/* A zeroed one is empty. */
struct page_table {
	page_entry root;
};

/* Visits the entries that make up the keys [key, end). Set the first four fields. */
struct page_cursor {
	struct page_table *table;
	uint64_t key, end;
	bool visits_empty;

	page_entry *entry;
	uint64_t value, count; /* `entry` held `value`, for `count` keys from `key` on */
	bool has_failed;       /* there was no memory for a node */
};

/* Moves to the next entry. One that reaches beyond the range is split first. */
bool page_cursor_next(struct page_cursor *cursor);

/* False if another thread changed the entry meanwhile: page_cursor_next then visits it again. */
bool page_cursor_put(struct page_cursor *cursor, uint64_t value);

/* The entry that starts at `key`, whatever its level; NULL if that key is empty. */
page_entry *page_table_entry_at(struct page_table *table, uint64_t key);

/* For a table that never holds ranges, whose values may use all 64 bits. NULL without memory. */
page_entry *page_table_leaf(struct page_table *table, uint64_t key);

/* Sets the keys [key, end) to `value`. */
void page_table_fill(struct page_table *table, uint64_t key, uint64_t end, uint64_t value);

/*
 * The ledger: who mapped each page of this process, by page number. os/ledger.h has its values.
 * It is defined here since the pages that hold nodes are entered in it too, as PAGE_TABLE_OURS.
 */
extern HIDDEN struct page_table ledger;
#define PAGE_TABLE_OURS ((uint64_t)4)
