#include "stack/stack_cache.h"

#include "base/hit_path.h"

#define SPACE_ELEMENTS (STACK_CACHE_BYTES / sizeof(uint64_t))
/* Each costs a mispredicted branch and a cache miss, so a walk is quicker than many. */
#define MOST_ENTRIES_PASSED 2
#define FIRST_ENTRY (ROUND_UP(sizeof(struct cached_stack), sizeof(uint64_t)) / sizeof(uint64_t))

_Static_assert(SPACE_ELEMENTS <= UINT16_MAX + 1, "buckets are 16 bits");

void stack_cache_clear(struct stack_cache *cache)
{
	if (cache->used != 0)
		__builtin_memset(cache->buckets, 0, sizeof(cache->buckets));
	SIGNAL_FENCE();
	cache->used = 0;
}

/* The words of a stack that a search has yet to compare. The last is the next. */
struct words_left {
	const struct stack_word *words;
	size_t count;
};

static void check_off(struct words_left *left, const uintptr_t *slot)
{
	left->count -= left->count > 0 && left->words[left->count - 1].return_slot == slot;
}

/*
 * Goes through the entries that the live stack shares. False if one of them is its own, or if they
 * are too many.
 */
static bool pass_shared_words(struct stack_cache *cache, uintptr_t bp, struct cache_search *search,
			      struct words_left *left)
{
	for (size_t passed = 0; passed <= MOST_ENTRIES_PASSED; passed++) {
		const struct cached_stack *cached = stack_cache_follow(cache, search->edge);
		const uintptr_t *base = search->base;

		check_off(left, base);
		if (cached == NULL)
			return true;
		if (cached_stack_matches(cached, bp, search))
			return false;
		for (size_t i = 0; search->base != base; i++) {
			const int16_t offset = cached->groups[i / STACK_GROUP_WORDS]
						       .offsets[i % STACK_GROUP_WORDS];

			if (offset == 0 || base + offset == search->base)
				break;
			check_off(left, base + offset);
		}
	}
	return false;
}

static void set_word(struct cached_stack *cached, size_t index, int16_t offset, uintptr_t value)
{
	struct stack_group *group = &cached->groups[index / STACK_GROUP_WORDS];

	group->offsets[index % STACK_GROUP_WORDS] = offset;
	group->values[index % STACK_GROUP_WORDS] = value;
}

/* For an entry of `count` words and its end. Its last group is cut short. */
static size_t entry_elements(size_t count)
{
	const size_t bytes = sizeof(struct cached_stack) +
			     count / STACK_GROUP_WORDS * sizeof(struct stack_group) +
			     offsetof(struct stack_group, values) +
			     (count % STACK_GROUP_WORDS + 1) * WORD_BYTES;

	return ROUND_UP(bytes, sizeof(uint64_t)) / sizeof(uint64_t);
}

/* Writes the words that are in reach of `base`, and returns their number. */
static size_t write_words(struct cached_stack *cached, const uintptr_t *base,
			  struct words_left left)
{
	size_t written = 0;

	cached->far_slot = NULL;
	while (left.count > 0 && cached->far_slot == NULL) {
		const struct stack_word word = left.words[--left.count];
		const intptr_t offset = (intptr_t)((uintptr_t)word.return_slot - (uintptr_t)base) /
					(intptr_t)WORD_BYTES;

		if (offset != (int16_t)offset)
			cached->far_slot = word.return_slot;
		else if (offset != 0)
			set_word(cached, written++, (int16_t)offset, word.value);
	}
	set_word(cached, written, 0, ~*base);
	return written;
}

void stack_cache_add(struct stack_cache *cache, struct frame_cursor frame, enum stack_tag tag,
		     const struct walked_stack *walked)
{
	struct cache_search search = cache_search_begin(frame, tag);
	struct words_left left = {walked->words, walked->count};
	const size_t most = entry_elements(walked->count);

	if (most > SPACE_ELEMENTS / 4 || (walked->needs_bp && frame.bp == 0))
		return;
	if (FIRST_ENTRY + cache->used + most > SPACE_ELEMENTS)
		stack_cache_clear(cache);
	if (!pass_shared_words(cache, frame.bp, &search, &left))
		return;

	const size_t start = FIRST_ENTRY + cache->used;
	struct cached_stack *cached = (struct cached_stack *)&cache->space[start];

	cache->used += entry_elements(write_words(cached, search.base, left));
	cached->edge = search.edge;
	cached->bp = walked->needs_bp ? frame.bp : 0;
	stack_init(&cached->stack, walked->node, walked->depth);
	SIGNAL_FENCE();
	*stack_cache_bucket(cache, search.edge) = (uint16_t)start;
}
