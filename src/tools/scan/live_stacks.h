/* The live bytes of each stack, read from the counters of a profile that is being written. */
#pragma once

#include "format/memory_format.h"
#include "util/hash_map.h"

struct live_stack {
	uint64_t stack; /* a node's ref; after live_stacks_limit, perhaps a hash */
	profile_ref probe, process;
	struct profile_live live;
};

/* Zeroed, it is empty. */
struct live_stacks {
	struct live_stack *stacks;
	size_t count;
	struct map by_key; /* (stack, probe) */
	bool has_threads;  /* so equal stacks may have several nodes */
};

/* Of one process, or for 0 of all that have not ended. */
void live_stacks_read(struct live_stacks *live, int fd, profile_ref process);
void live_stacks_deinit(struct live_stacks *live);

/* Lowers each stack's `lowest` to that of `earlier`, where a stack that is absent had nothing. */
void live_stacks_keep_lowest(struct live_stacks *live, const struct live_stacks *earlier);

/*
 * Leaves at most `most` rows: the largest stacks, and one for the rest of each heap.
 * `stack_hashes` is a cache, for all calls on one profile.
 */
void live_stacks_limit(struct live_stacks *live, struct map *stack_hashes, int fd, size_t most);
