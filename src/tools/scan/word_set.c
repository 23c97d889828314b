#include "scan/word_set.h"

#include <stdlib.h>

#include "scan/remote_table.h"
#include "util/xalloc.h"

#define WORDS_PER_KEY 64

static void add_bits(void *context, uint64_t key, uint64_t count, uint64_t value)
{
	struct word_set *set = context;

	(void)count;
	(void)map_intern(&set->by_key, key, 0, (uint32_t)set->count);
	APPEND(set->bits, set->count) = value;
}

bool word_set_init(struct word_set *set, pid_t tid, uint64_t table)
{
	*set = (struct word_set){0};
	return remote_table_visit(tid, table, add_bits, set);
}

void word_set_deinit(struct word_set *set)
{
	free(set->bits);
	map_deinit(&set->by_key);
	*set = (struct word_set){0};
}

bool word_set_has(const struct word_set *set, uint64_t word)
{
	const uint32_t index = map_get(&set->by_key, word / WORDS_PER_KEY, 0);

	return index != MAP_ABSENT && (set->bits[index] >> word % WORDS_PER_KEY & 1);
}
