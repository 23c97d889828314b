/*
 * What --scan and --lifetimes add to a block's life. Where `watches_blocks` is set, the slow
 * instance of the accounting calls these, and so does ACCOUNT_SCANNED. Hit path.
 */
#pragma once

#include "heap/directory.h"
#include "thread/thread_state.h"

extern HIDDEN bool watches_blocks;

/* Prepares for a new session. No hit may be under way. */
void watched_blocks_reset(void);

/* A realloc is about to take its block out of the shadow. */
void watched_resize_begin(void);

/* The realloc has put a block back into the shadow, or never will. */
void watched_resize_end(void);

/* An allocation has been counted. */
void watched_block_begin(const struct action *action, uintptr_t address, uint64_t size);

/* For the result of an allocator that was given no block to resize. `address` may be 0. */
void watched_clear_block(const struct action *action, uintptr_t address, uint64_t size);

/* Counts the lifetime of a block that has left the shadow, before its address can be used again. */
void watched_block_end(struct thread_state *thread, size_t heap, uintptr_t address,
		       struct block block);

/* Notes that memory which a pool once handed out is now something else. */
void watched_forget_pool_words(uintptr_t address, uint64_t size);
