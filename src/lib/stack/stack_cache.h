/*
 * A thread's hot stacks, each as the stack words that identify it, so that a hit needs no walk.
 *
 * The stack pointer and the return address pick a memo to try. Where that differs from the stack,
 * the differing word picks the next. These picks are only guesses: a memo is believed once all its
 * words hold. Only stacks within the thread's own are kept, so those words are mapped. Hit path.
 */
#pragma once

#include "unwind/compact_rule.h"
#include "writer/cct.h"

#define MEMO_LINKS 4096U
#define MEMO_BYTES ((size_t)256 << 10)
#define MEMO_TRIES 6
#define MEMO_GROUP_WORDS 4

#define STACK_DEPTH_UNKNOWN UINT16_MAX

/* A stack's node, and the counters last found there. */
struct stack {
	tree_place place;
	profile_ref probe;
	profile_ref counters;
	uint16_t size_class;
	uint16_t depth; /* its callers; STACK_DEPTH_UNKNOWN if they are not all there */
};

struct stack_word {
	const uintptr_t *slot;
	uintptr_t value;
};

struct memo_group {
	uint16_t offsets[MEMO_GROUP_WORDS]; /* in words, from the innermost slot */
	uintptr_t values[MEMO_GROUP_WORDS];
};

struct memo {
	const uintptr_t *slot;
	uintptr_t bp; /* 0 if the stack does not depend on it */
	struct stack stack;
	uint32_t group_count;
	struct memo_group groups[];
};

struct memos {
	size_t used; /* words of `space` */
	uint32_t misses;
	uint16_t links[MEMO_LINKS]; /* indices into `space`, whose first memo matches nothing */
	uintptr_t space[MEMO_BYTES / sizeof(uint64_t)];
};

ALWAYS_INLINE uint32_t memo_pick(uint32_t pick, uintptr_t word)
{
	return (pick ^ (uint32_t)word) * 0x9e3779b1U + 1;
}

ALWAYS_INLINE uint16_t *memo_link(struct memos *memos, uint32_t pick)
{
	return &memos->links[pick / (UINT32_MAX / MEMO_LINKS + 1)];
}

ALWAYS_INLINE uintptr_t memo_change(const struct memo_group *group, size_t i, const uintptr_t *slot)
{
	return slot[group->offsets[i]] ^ group->values[i];
}

/* Whether the stack is that memo's. If not, `differing` gets its innermost word that is not. */
ALWAYS_INLINE bool memo_holds(const struct memo *memo, struct short_frame frame,
			      uintptr_t *differing)
{
	const struct memo_group *group = memo->groups;
	const struct memo_group *const end = group + memo->group_count;

	while ((memo_change(group, 0, frame.slot) | memo_change(group, 1, frame.slot) |
		memo_change(group, 2, frame.slot) | memo_change(group, 3, frame.slot)) == 0) {
		if (++group != end)
			continue;
		*differing = frame.bp;
		return LIKELY(memo->bp == 0) || memo->bp == frame.bp;
	}
	size_t i = 0;

	while (i < MEMO_GROUP_WORDS - 1 && memo_change(group, i, frame.slot) == 0)
		i++;
	*differing = frame.slot[group->offsets[i]];
	return false;
}

/* The stack's memo, or NULL; `pick` then says where to put one. */
ALWAYS_INLINE struct stack *memo_find(struct memos *memos, struct short_frame frame, uint32_t *pick)
{
	uintptr_t word = *frame.slot;

	*pick = (uint32_t)(uintptr_t)frame.slot << 9;
	for (size_t i = 0; i < MEMO_TRIES; i++) {
		*pick = memo_pick(*pick, word);

		struct memo *memo = (struct memo *)&memos->space[*memo_link(memos, *pick)];

		if (UNLIKELY(memo->slot != frame.slot))
			break;
		if (LIKELY(memo_holds(memo, frame, &word)))
			return &memo->stack;
	}
	return NULL;
}

/*
 * Offers a stack that had no memo: `count` words, outermost first. Few offers are taken, so that
 * rare stacks cost no copy and push no hot one out.
 */
void memo_offer(struct memos *memos, uint32_t pick, const struct stack_word *words, size_t count,
		uintptr_t bp, struct stack stack);

void memo_forget(struct memos *memos);
