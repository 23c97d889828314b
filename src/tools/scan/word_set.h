/* A copy of a table of the library's that has one bit for each word of the process's memory. */
#pragma once

#include <sys/types.h>

#include "util/hash_map.h"

struct word_set {
	struct map by_key; /* an index of `bits` */
	uint64_t *bits;
	size_t count;
};

/* `table` is the address of a page table in the process. False if it cannot be read. */
bool word_set_init(struct word_set *set, pid_t tid, uint64_t table);
void word_set_deinit(struct word_set *set);

/* `word` is an address, divided by the size of a word. */
bool word_set_has(const struct word_set *set, uint64_t word);
