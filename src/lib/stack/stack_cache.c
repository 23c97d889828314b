#include "stack/stack_cache.h"

#include "base/hit_path.h"

/* One offer in this many is taken. A prime, so that no short cycle of stacks dodges it. */
#define OFFERS_PER_MEMO 13
#define FIRST_MEMO (sizeof(struct memo) / WORD_BYTES)

_Static_assert(COUNT_OF(((struct memos *)NULL)->space) <= UINT16_MAX + 1, "links are 16 bits");

void memo_forget(struct memos *memos)
{
	if (memos->used != 0)
		__builtin_memset(memos->links, 0, sizeof(memos->links));
	SIGNAL_FENCE();
	memos->used = 0;
}

void memo_offer(struct memos *memos, uint32_t pick, const struct stack_word *words, size_t count,
		uintptr_t bp, struct stack stack)
{
	if (++memos->misses < OFFERS_PER_MEMO)
		return;
	memos->misses = 0;

	const struct stack_word *innermost = &words[count - 1];
	const size_t groups = ROUND_UP(count, MEMO_GROUP_WORDS) / MEMO_GROUP_WORDS;
	const size_t size = (sizeof(struct memo) + groups * sizeof(struct memo_group)) / WORD_BYTES;

	if ((size_t)(words[0].slot - innermost->slot) > UINT16_MAX ||
	    size > COUNT_OF(memos->space) / 16)
		return;
	if (FIRST_MEMO + memos->used + size > COUNT_OF(memos->space))
		memo_forget(memos);

	const size_t start = FIRST_MEMO + memos->used;
	struct memo *memo = (struct memo *)&memos->space[start];

	memos->used += size;
	*memo = (struct memo){innermost->slot, bp, stack, (uint32_t)groups};
	for (size_t i = 0; i < groups * MEMO_GROUP_WORDS; i++) {
		/* The last group is filled up with the innermost word again. */
		const struct stack_word *word = i < count ? innermost - i : innermost;
		struct memo_group *group = &memo->groups[i / MEMO_GROUP_WORDS];

		group->offsets[i % MEMO_GROUP_WORDS] = (uint16_t)(word->slot - innermost->slot);
		group->values[i % MEMO_GROUP_WORDS] = word->value;
	}
	SIGNAL_FENCE();
	*memo_link(memos, pick) = (uint16_t)start;
}
