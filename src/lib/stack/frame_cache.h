/*
 * Every code address that a stack walk has met, with its unwind shortcut and its item in the
 * profile. Shared by all threads without a lock; a race costs a duplicate item. Hit path.
 */
#pragma once

#include "format/profile_format.h"
#include "unwind/compact_rule.h"

/* No item has this ref. It marks a site that found no room in the profile. */
#define SITE_UNRECORDED ((profile_ref)1)

/* An empty entry is also the right answer for a pc of 0, which ends a stack. */
struct site {
	uintptr_t pc;
	profile_ref ref; /* 0 for a frame of ours, which stacks leave out */
	struct shortcut shortcut;
};

struct site_table {
	size_t mask;
	size_t count;
	_Alignas(64) struct site entries[];
};

enum site_use {
	SITES_RETURNED_TO,
	SITES_INTERRUPTED,
	SITE_USES,
};

extern HIDDEN struct site_table *site_tables[SITE_USES];

bool sites_init(void);

struct site sites_add(enum site_use use, uintptr_t pc);

ALWAYS_INLINE size_t sites_hash(uintptr_t pc)
{
	return (uint32_t)pc * 0x9e3779b1U >> 8;
}

/* NULL if no walk has met it yet. */
ALWAYS_INLINE const struct site *sites_known(enum site_use use, uintptr_t pc)
{
	const struct site_table *table = LOAD(site_tables[use]);

	for (size_t i = sites_hash(pc);; i++) {
		const struct site *site = &table->entries[i & table->mask];
		const uintptr_t found = LOAD(site->pc);

		if (LIKELY(found == pc))
			return site;
		if (found == 0)
			return NULL;
	}
}

ALWAYS_INLINE struct site sites_find(enum site_use use, uintptr_t pc)
{
	const struct site *site = sites_known(use, pc);

	return LIKELY(site != NULL) ? *site : sites_add(use, pc);
}

void sites_forget(uintptr_t start, uintptr_t end);

enum search_result {
	SEARCH_MET,            /* the frame whose return address is in that slot is a caller */
	SEARCH_MET_ABOVE_OURS, /* and it called a function of ours */
	SEARCH_MISSED,
	SEARCH_SIGNAL, /* a signal frame came first */
	SEARCH_UNSURE,
};

/* Walks up from `frame`, looking for the return address stored at `slot`. */
enum search_result sites_search(struct stack_memory *memory, struct short_frame frame,
				const uintptr_t *slot);
