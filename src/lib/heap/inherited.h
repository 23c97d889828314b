/*
 * Blocks that a forked process got from an ancestor. They are in the ancestor's figures, and stay
 * live there unless the reader finds that it left them to its child, as daemon() does. Hit path.
 */
#pragma once

#include "heap/heap.h"

/* Counts the free of such a block, which was allocated by the thread numbered `owner`. */
void inherited_count_free(struct thread_state *thread, const struct heap *heap, uint32_t owner,
			  struct block block);

/* Notes in this process's heaps that it exits now, and whether its exit handlers have run. */
void inherited_note_exit(bool ran_handlers);
