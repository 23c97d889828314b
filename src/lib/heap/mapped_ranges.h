/*
 * The heap mmap. Its blocks are runs of pages in the ledger, which any call may cut: each piece
 * then counts as a block. Every function takes an entered thread state. Hit path.
 */
#pragma once

#include "heap/heap.h"
#include "os/ledger.h"

/* The pages [first, end), by number. */
struct page_range {
	uint64_t first, end;
};

/* What a call does to pages that it maps or makes accessible. */
struct mapping_maker {
	struct thread_state *thread;
	const struct action *action;
	node_id node; /* its stack; CCT_NO_ROOM if it is not recorded */
	bool is_recorded;
	union ledger_entry entry; /* with the kind, `is_thread_stack`, and an allocator's `owner` */
};

/* Enters a new mapping, in place of whatever was there. */
void ranges_map(const struct mapping_maker *maker, struct page_range range);

/* With `only_moving`, spares the pages that another thread has mapped since ranges_set_moving. */
void ranges_unmap(const struct mapping_maker *maker, struct page_range range, bool only_moving);

/* For mprotect: reserved pages become the maker's, or direct ones become reserved. */
void ranges_open(const struct mapping_maker *maker, struct page_range range);
void ranges_close(const struct mapping_maker *maker, struct page_range range);

/* Returns the entry of the first page. */
union ledger_entry ranges_set_moving(struct page_range range, bool is_moving);

/* Forgets the program's mappings, which nobody has followed since the last session. */
void ranges_forget(void);
