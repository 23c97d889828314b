/*
 * For each code address that a stack walk has met: its compact unwind rule, and its site in the
 * profile. All threads share it without a lock; a race costs a duplicate site. Hit path.
 */
#pragma once

#include "format/profile_format.h"
#include "unwind/compact_rule.h"

/* No item has this ref. It marks a site that found no room in the profile. */
#define SITE_UNRECORDED ((profile_ref)1)

/* An empty entry is also the right answer for a pc of 0, which ends a stack. */
struct cached_frame {
	uintptr_t pc;
	profile_ref ref; /* 0 for one of the library's frames, which stacks leave out */
	struct compact_rule rule;
};

struct frame_cache {
	size_t mask;
	size_t count;
	_Alignas(64) struct cached_frame entries[];
};

enum pc_kind {
	PC_RETURN_ADDRESS,
	PC_INTERRUPTED,
	PC_FUNCTION, /* a function's start, for a site that stands for any place in it */
	PC_KINDS,
};

extern HIDDEN struct frame_cache *frame_caches[PC_KINDS];

bool frame_cache_init(void);

/* Reads the unwind tables, and writes the site. */
struct cached_frame frame_cache_add(enum pc_kind use, uintptr_t pc);

ALWAYS_INLINE size_t frame_cache_hash(uintptr_t pc)
{
	return (uint32_t)pc * 0x9e3779b1U >> 8;
}

/* NULL if no walk has met it yet. */
ALWAYS_INLINE const struct cached_frame *frame_cache_lookup(enum pc_kind use, uintptr_t pc)
{
	const struct frame_cache *table = LOAD_ACQUIRE(frame_caches[use]);

	for (size_t i = frame_cache_hash(pc);; i++) {
		const struct cached_frame *site = &table->entries[i & table->mask];
		const uintptr_t found = LOAD_ACQUIRE(site->pc);

		if (LIKELY(found == pc))
			return site;
		if (found == 0)
			return NULL;
	}
}

ALWAYS_INLINE struct cached_frame frame_cache_get(enum pc_kind use, uintptr_t pc)
{
	const struct cached_frame *site = frame_cache_lookup(use, pc);

	return LIKELY(site != NULL) ? *site : frame_cache_add(use, pc);
}

/* For the addresses of a module that has been unloaded. */
void frame_cache_forget(uintptr_t start, uintptr_t end);

enum search_result {
	SEARCH_MET,            /* the frame whose return address is in that slot is a caller */
	SEARCH_MET_ABOVE_OURS, /* and it called into the library */
	SEARCH_MISSED,         /* the walk passed that slot, or ended */
	SEARCH_SIGNAL,         /* a signal frame came first */
	SEARCH_UNSURE,         /* a frame has no compact rule */
};

/* Walks up from `frame`, looking for the return address stored at `return_slot`. */
enum search_result stack_search(struct stack_memory *memory, struct frame_cursor frame,
				const uintptr_t *return_slot);
