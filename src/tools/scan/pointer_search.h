/* Finds the words of a process's memory that point to live blocks. */
#pragma once

#include "scan/heap_graph.h"

struct pointer_search {
	struct process_image *image;
	/* Called for the word at `address`, or with 0 for one that is not in memory. */
	void (*found)(struct pointer_search *search, uint64_t address, uint32_t block,
		      enum edge_kind kind);
	bool is_outside_pools; /* the memory may hold a pool's freed objects */
	bool is_mallocs_own;   /* the memory may hold glibc's pointers to its chunks */
	bool is_doubtful;      /* whatever is found is EDGE_DOUBTFUL */
};

void pointers_in_word(struct pointer_search *search, uint64_t address, uint64_t word);

/* Searches [start, end), but for the blocks in it. `first` is the first that ends above `start`. */
void pointers_between_blocks(struct pointer_search *search, uint64_t start, uint64_t end,
			     size_t first);
