/*
 * A word counter with an allocator of its own, which malloc profilers cannot see into:
 *
 *     trapprof --alloc=pool_alloc --free=pool_free ./pool
 *     trapprof-report --leaks
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Inlined calls cannot be counted, and a compiler's clone may take its arguments elsewhere. */
#if __has_attribute(noipa)
#define OUT_OF_LINE __attribute__((noipa))
#else
#define OUT_OF_LINE __attribute__((noinline))
#endif

enum {
	SLOT_BYTES = 64,
	SLOTS = 4096,
	LINES = 2000,
	WORDS_PER_LINE = 8,
	VOCABULARY = 300
};

union slot {
	union slot *next_free;
	char bytes[SLOT_BYTES];
};

static union slot slots[SLOTS], *free_slots;
static size_t slots_used, allocations;

OUT_OF_LINE void *pool_alloc(size_t size)
{
	union slot *slot = free_slots;

	if (size > SLOT_BYTES || (slot == NULL && slots_used == SLOTS))
		abort();
	allocations++;
	if (slot == NULL)
		return &slots[slots_used++];
	free_slots = slot->next_free;
	return slot;
}

OUT_OF_LINE void pool_free(void *block)
{
	union slot *slot = block;

	slot->next_free = free_slots;
	free_slots = slot;
}

struct entry {
	struct entry *next;
	char *word;
	size_t count;
};

static struct entry *entries;

OUT_OF_LINE char *read_word(unsigned number)
{
	char text[16];
	const size_t size = (size_t)snprintf(text, sizeof(text), "word%u", number % VOCABULARY) + 1;

	return memcpy(pool_alloc(size), text, size);
}

OUT_OF_LINE void count_word(char *word)
{
	struct entry *entry = entries;

	while (entry != NULL && strcmp(entry->word, word) != 0)
		entry = entry->next;
	if (entry != NULL) {
		pool_free(word);
		entry->count++;
		return;
	}
	entry = pool_alloc(sizeof(*entry));
	*entry = (struct entry){.next = entries, .word = word, .count = 1};
	entries = entry;
}

OUT_OF_LINE void read_line(unsigned line)
{
	char *buffer = pool_alloc(SLOT_BYTES);

	/* The leak to find: a comment line returns without freeing its buffer. */
	if (line % 100 == 0)
		return;
	for (unsigned i = 0; i < WORDS_PER_LINE; i++)
		count_word(read_word(line * WORDS_PER_LINE + i));
	pool_free(buffer);
}

int main(void)
{
	size_t words = 0;

	for (unsigned line = 0; line < LINES; line++)
		read_line(line);
	while (entries != NULL) {
		struct entry *entry = entries;

		entries = entry->next;
		words += entry->count;
		pool_free(entry->word);
		pool_free(entry);
	}
	printf("%zu words, %zu calls of pool_alloc\n", words, allocations);
	return 0;
}
