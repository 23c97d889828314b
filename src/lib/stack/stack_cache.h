/*
 * A thread's hot stacks, each as the stack words that identify it, so that a hit needs no walk.
 *
 * The entries form a radix tree, from the innermost word outwards. The stack pointer and the return
 * address lead to the first entry. Where one of its words differs, that place and the word found
 * there lead to the next, which holds only the rest of its stack. So each word is compared once,
 * and is read only when its frame is known to be live: that makes it safe on a fiber's or a signal
 * stack too. Hit path.
 */
#pragma once

#include "unwind/compact_rule.h"
#include "writer/cct.h"

#define STACK_CACHE_BUCKETS 4096U
#define STACK_CACHE_BYTES ((size_t)256 << 10)
#define STACK_GROUP_WORDS 8
/* The size classes of blocks up to 8 KiB. */
#define STACK_BUCKETS 15U

#define STACK_DEPTH_UNKNOWN UINT16_MAX

/* A stack's node, and one probe's counters there. */
struct stack {
	profile_ref counters[STACK_BUCKETS]; /* by `leaf.bucket`; 0 where not looked up yet */
	profile_ref probe;                   /* 0 while `counters` means nothing */
	node_id node;
	uint16_t depth; /* its callers; STACK_DEPTH_UNKNOWN if they are not all there */
};

ALWAYS_INLINE struct stack *stack_init(struct stack *stack, node_id node, uint16_t depth)
{
	stack->probe = 0;
	stack->node = node;
	stack->depth = depth;
	return stack;
}

struct stack_word {
	const uintptr_t *return_slot;
	uintptr_t value;
};

/* Offset 0 ends an entry. Its value always differs, so the comparison needs no other test. */
struct stack_group {
	int16_t offsets[STACK_GROUP_WORDS]; /* in words, from the slot that led to the entry */
	uintptr_t values[STACK_GROUP_WORDS];
};

/* The low bits of a key. The first two are added to the innermost slot's address. */
enum stack_tag {
	STACK_FINAL,
	STACK_UNMIXED, /* it still lacks a script's frames, so a hit must not take it as it is */
	STACK_AT_WORD, /* an entry and an offset */
	STACK_AT_BP,   /* an entry */
};

/* What leads to an entry: a place, and the word that it held. */
struct stack_edge {
	uint64_t key;
	uintptr_t word;
};

struct cached_stack {
	struct stack stack;
	struct stack_edge edge;
	uintptr_t bp; /* 0 if the stack does not depend on it */
	/* If set, the stack goes on at this word, which lies too far for an offset. */
	const uintptr_t *far_slot;
	struct stack_group groups[];
};

struct stack_cache {
	/* Indices into `space`, whose first entry matches nothing. */
	uint16_t buckets[STACK_CACHE_BUCKETS];
	size_t used; /* elements of `space` */
	uint32_t misses;
	uint64_t space[STACK_CACHE_BYTES / sizeof(uint64_t)];
};

ALWAYS_INLINE uint16_t *stack_cache_bucket(struct stack_cache *cache, struct stack_edge edge)
{
	return &cache->buckets[hash32_bucket((uint32_t)edge.key * 0x2545f491U + (uint32_t)edge.word,
					     STACK_CACHE_BUCKETS)];
}

ALWAYS_INLINE uint64_t stack_key(const struct cached_stack *cached, ptrdiff_t offset,
				 enum stack_tag tag)
{
	return ((uint64_t)(uint32_t)(uintptr_t)cached << 16 | (uint16_t)offset) * 4 + tag;
}

/* The offset of the entry's first word that differs from the live stack's, or 0 if none does. */
ALWAYS_INLINE ptrdiff_t cached_stack_difference(const struct cached_stack *cached,
						const uintptr_t *base)
{
	ptrdiff_t offset;

	for (const struct stack_group *group = cached->groups;; group++) {
#pragma GCC unroll 8
		for (size_t i = 0; i < STACK_GROUP_WORDS; i++) {
			offset = group->offsets[i];
			if (UNLIKELY(base[offset] != group->values[i]))
				goto differs;
		}
	}
differs:
	/* Or gcc keeps each word's address ready, for an instruction more a word. */
	HIDE_VALUE(offset);
	return offset;
}

/* How far a search has come. */
struct cache_search {
	struct stack_edge edge;
	const uintptr_t *base; /* the last slot that was read */
};

ALWAYS_INLINE struct cache_search cache_search_begin(struct frame_cursor frame, enum stack_tag tag)
{
	return (struct cache_search){{(uintptr_t)frame.return_slot + tag, *frame.return_slot},
				     frame.return_slot};
}

/* NULL if the edge has no entry. */
ALWAYS_INLINE struct cached_stack *stack_cache_follow(struct stack_cache *cache,
						      struct stack_edge edge)
{
	struct cached_stack *cached =
		(struct cached_stack *)&cache->space[*stack_cache_bucket(cache, edge)];

	return LIKELY(cached->edge.key == edge.key && cached->edge.word == edge.word) ? cached
										      : NULL;
}

/* Whether the entry is the live stack's. If not, the search moves on to the next edge. */
ALWAYS_INLINE bool cached_stack_matches(const struct cached_stack *cached, uintptr_t bp,
					struct cache_search *search)
{
	if (UNLIKELY(cached->bp != 0) && cached->bp != bp) {
		search->edge = (struct stack_edge){stack_key(cached, 0, STACK_AT_BP), bp};
		return false;
	}
	const ptrdiff_t offset = cached_stack_difference(cached, search->base);

	if (LIKELY(((uintptr_t)offset | (uintptr_t)cached->far_slot) == 0))
		return true;
	search->base = offset != 0 ? search->base + offset : cached->far_slot;
	search->edge = (struct stack_edge){stack_key(cached, offset, STACK_AT_WORD), *search->base};
	return false;
}

/* The cached stack, or NULL. */
ALWAYS_INLINE struct stack *stack_cache_find(struct stack_cache *cache, struct frame_cursor frame,
					     enum stack_tag tag)
{
	struct cache_search search = cache_search_begin(frame, tag);

	for (;;) {
		struct cached_stack *cached = stack_cache_follow(cache, search.edge);

		if (UNLIKELY(cached == NULL))
			return NULL;
		if (LIKELY(cached_stack_matches(cached, frame.bp, &search)))
			return &cached->stack;
	}
}

/* What a walk has found of the live stack. */
struct walked_stack {
	const struct stack_word *words; /* outermost first */
	size_t count;
	bool needs_bp;
	node_id node;
	uint16_t depth;
};

void stack_cache_add(struct stack_cache *cache, struct frame_cursor frame, enum stack_tag tag,
		     const struct walked_stack *walked);

/*
 * Whether the stack of this miss is to be added. Only one in several is, so that rare stacks cost
 * no copy and evict no hot one. A prime, so that each stack of a short cycle gets its turn.
 */
ALWAYS_INLINE bool stack_cache_admits(struct stack_cache *cache)
{
	return ++cache->misses % 13 == 0;
}

void stack_cache_clear(struct stack_cache *cache);
