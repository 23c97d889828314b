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

/* How many of the words, from the last backwards, lie within an offset's reach of the last. */
static size_t count_in_reach(const struct stack_word *words, size_t count)
{
	const uintptr_t base = (uintptr_t)words[count - 1].return_slot;
	size_t near = 1;

	while (near < count &&
	       (uintptr_t)words[count - 1 - near].return_slot - base <= UINT16_MAX * WORD_BYTES)
		near++;
	return near;
}

static size_t group_count_for(size_t words)
{
	return ROUND_UP(words, STACK_GROUP_WORDS) / STACK_GROUP_WORDS;
}

/* Writes `count` words, from `innermost` backwards. Returns where the entry ends. */
static struct cached_stack *write_entry(struct cached_stack *cached,
					const struct stack_word *innermost, size_t count,
					bool is_continued)
{
	cached->tagged_slot = (uintptr_t)innermost->return_slot;
	cached->group_count = (uint16_t)group_count_for(count);
	cached->is_continued = is_continued;
	for (size_t i = 0; i < (size_t)cached->group_count * STACK_GROUP_WORDS; i++) {
		/* The last group is filled up with the innermost word again. */
		const struct stack_word *word = i < count ? innermost - i : innermost;
		struct stack_group *group = &cached->groups[i / STACK_GROUP_WORDS];

		group->offsets[i % STACK_GROUP_WORDS] =
			(uint16_t)(word->return_slot - innermost->return_slot);
		group->values[i % STACK_GROUP_WORDS] = word->value;
	}
	return (struct cached_stack *)&cached->groups[cached->group_count];
}

void stack_cache_admit(struct stack_cache *cache, uint32_t hash, enum stack_tag tag,
		       const struct stack_word *words, size_t count, uintptr_t bp,
		       struct stack stack)
{
	size_t size = 0;

	if (++cache->misses < MISSES_PER_ADMISSION)
		return;
	cache->misses = 0;
	for (size_t left = count, near; left > 0; left -= near) {
		near = count_in_reach(words, left);
		size += (sizeof(struct cached_stack) +
			 group_count_for(near) * sizeof(struct stack_group)) /
			WORD_BYTES;
	}
	if (size > COUNT_OF(cache->space) / 4)
		return;
	if (FIRST_ENTRY + cache->used + size > COUNT_OF(cache->space))
		stack_cache_clear(cache);

	const size_t start = FIRST_ENTRY + cache->used;
	struct cached_stack *first = (struct cached_stack *)&cache->space[start];
	struct cached_stack *next = first;

	cache->used += size;
	for (size_t left = count, near; left > 0; left -= near) {
		near = count_in_reach(words, left);
		next = write_entry(next, &words[left - 1], near, near < left);
	}
	first->tagged_slot += tag;
	first->bp = bp;
	first->stack = stack;
	SIGNAL_FENCE();
	*stack_cache_bucket(cache, hash) = (uint16_t)start;
}
