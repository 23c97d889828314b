/*
 * A thread's hot stacks, each as the stack words that identify it, so that a hit needs no walk.
 *
 * The stack pointer and the return address hash to the first entry to try. If a word of that entry
 * differs, the word on the stack is hashed in to find the next. An entry is used only if all its
 * words are equal. They are compared from the innermost, so each is read only once its frame is
 * known to be live: that makes it safe on a fiber's or a signal stack too. Hit path.
 */
#pragma once

#include "unwind/compact_rule.h"
#include "writer/cct.h"

#define STACK_CACHE_BUCKETS 4096U
#define STACK_CACHE_BYTES ((size_t)256 << 10)
#define STACK_CACHE_TRIES 6
#define STACK_GROUP_WORDS 4

#define STACK_DEPTH_UNKNOWN UINT16_MAX

/* A stack's node, and the counters last found there. */
struct stack {
	node_id node;
	profile_ref probe;
	profile_ref counters;
	uint16_t bucket;
	uint16_t depth; /* its callers; STACK_DEPTH_UNKNOWN if they are not all there */
};

struct stack_word {
	const uintptr_t *return_slot;
	uintptr_t value;
};

struct stack_group {
	uint16_t offsets[STACK_GROUP_WORDS]; /* in words, from the innermost slot */
	uintptr_t values[STACK_GROUP_WORDS];
};

/* Keeps a stack that still lacks a script's frames from the hits that would take it as it is. */
enum stack_tag {
	STACK_FINAL,
	STACK_UNMIXED,
};

struct cached_stack {
	uintptr_t tagged_slot; /* the innermost return slot, plus its enum stack_tag */
	uintptr_t bp;          /* 0 if the stack does not depend on it */
	struct stack stack;
	uint16_t group_count;
	/* Another entry follows the groups, with the words that lie too far for an offset. */
	bool is_continued;
	struct stack_group groups[];
};

struct stack_cache {
	size_t used; /* words of `space` */
	uint32_t misses;
	/* Indices into `space`, whose first entry matches nothing. */
	uint16_t buckets[STACK_CACHE_BUCKETS];
	uintptr_t space[STACK_CACHE_BYTES / sizeof(uint64_t)];
};

ALWAYS_INLINE uint32_t stack_cache_hash(uint32_t hash, uintptr_t word)
{
	return (hash ^ (uint32_t)word) * 0x9e3779b1U + 1;
}

ALWAYS_INLINE uint16_t *stack_cache_bucket(struct stack_cache *cache, uint32_t hash)
{
	return &cache->buckets[hash / (UINT32_MAX / STACK_CACHE_BUCKETS + 1)];
}

/* If the live stack is another, `differing` gets its innermost word that differs. */
ALWAYS_INLINE bool cached_stack_matches(const struct cached_stack *cached,
					struct frame_cursor frame, uintptr_t *differing)
{
	const uintptr_t *base = frame.return_slot;

	*differing = frame.bp;
	if (UNLIKELY(cached->bp != 0) && cached->bp != frame.bp)
		return false;
	for (;;) {
		const struct stack_group *group = cached->groups;
		const struct stack_group *const end = group + cached->group_count;

		do {
#pragma GCC unroll 4
			for (size_t i = 0; i < STACK_GROUP_WORDS; i++) {
				*differing = base[group->offsets[i]];
				if (UNLIKELY(*differing != group->values[i]))
					return false;
			}
		} while (++group != end);
		if (LIKELY(!cached->is_continued))
			return true;
		cached = (const struct cached_stack *)end;
		base = (const uintptr_t *)cached->tagged_slot;
	}
}

/* The cached stack, or NULL; `hash` then tells stack_cache_admit where to put it. */
ALWAYS_INLINE struct stack *stack_cache_find_tagged(struct stack_cache *cache,
						    struct frame_cursor frame, uint32_t *hash,
						    enum stack_tag tag)
{
	uintptr_t word = *frame.return_slot;

	*hash = (uint32_t)(uintptr_t)frame.return_slot << 9;
	for (size_t i = 0; i < STACK_CACHE_TRIES; i++) {
		*hash = stack_cache_hash(*hash, word);

		struct cached_stack *cached =
			(struct cached_stack *)&cache->space[*stack_cache_bucket(cache, *hash)];

		if (UNLIKELY(cached->tagged_slot != (uintptr_t)frame.return_slot + tag))
			break;
		if (LIKELY(cached_stack_matches(cached, frame, &word)))
			return &cached->stack;
	}
	return NULL;
}

ALWAYS_INLINE struct stack *stack_cache_find(struct stack_cache *cache, struct frame_cursor frame,
					     uint32_t *hash)
{
	return stack_cache_find_tagged(cache, frame, hash, STACK_FINAL);
}

/*
 * Called after a miss, with `count` words, outermost first. It caches only one stack in several, so
 * that rare stacks cost no copy and evict no hot one.
 */
void stack_cache_admit(struct stack_cache *cache, uint32_t hash, enum stack_tag tag,
		       const struct stack_word *words, size_t count, uintptr_t bp,
		       struct stack stack);

void stack_cache_clear(struct stack_cache *cache);
