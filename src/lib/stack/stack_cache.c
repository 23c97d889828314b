#include "stack/stack_cache.h"

#include "base/hit_path.h"

/* A prime, so that each stack of a short cycle is admitted in the end. */
#define MISSES_PER_ADMISSION 13
#define FIRST_ENTRY (sizeof(struct cached_stack) / WORD_BYTES)

_Static_assert(COUNT_OF(((struct stack_cache *)NULL)->space) <= UINT16_MAX + 1,
	       "buckets are 16 bits");

void stack_cache_clear(struct stack_cache *cache)
{
	if (cache->used != 0)
		__builtin_memset(cache->buckets, 0, sizeof(cache->buckets));
	SIGNAL_FENCE();
	cache->used = 0;
}

void stack_cache_admit(struct stack_cache *cache, uint32_t hash, enum stack_tag tag,
		       const struct stack_word *words, size_t count, uintptr_t bp,
		       struct stack stack)
{
	if (++cache->misses < MISSES_PER_ADMISSION)
		return;
	cache->misses = 0;

	const struct stack_word *innermost = &words[count - 1];
	const size_t groups = ROUND_UP(count, STACK_GROUP_WORDS) / STACK_GROUP_WORDS;
	const size_t size =
		(sizeof(struct cached_stack) + groups * sizeof(struct stack_group)) / WORD_BYTES;

	if ((size_t)(words[0].return_slot - innermost->return_slot) > UINT16_MAX ||
	    size > COUNT_OF(cache->space) / 16)
		return;
	if (FIRST_ENTRY + cache->used + size > COUNT_OF(cache->space))
		stack_cache_clear(cache);

	const size_t start = FIRST_ENTRY + cache->used;
	struct cached_stack *cached = (struct cached_stack *)&cache->space[start];

	cache->used += size;
	*cached = (struct cached_stack){(uintptr_t)innermost->return_slot + tag, bp, stack,
					(uint32_t)groups};
	for (size_t i = 0; i < groups * STACK_GROUP_WORDS; i++) {
		/* The last group is filled up with the innermost word again. */
		const struct stack_word *word = i < count ? innermost - i : innermost;
		struct stack_group *group = &cached->groups[i / STACK_GROUP_WORDS];

		group->offsets[i % STACK_GROUP_WORDS] =
			(uint16_t)(word->return_slot - innermost->return_slot);
		group->values[i % STACK_GROUP_WORDS] = word->value;
	}
	SIGNAL_FENCE();
	*stack_cache_bucket(cache, hash) = (uint16_t)start;
}
