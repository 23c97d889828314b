/*
 * The pending returns of suspended fibers, by return slot. In the list of pending returns they
 * would lie above the running fiber's, and every switch would search past them all. Hit path.
 */
#pragma once

#include "thread/pending_returns.h"

/*
 * Copies an entry into the thread's table. Entries of one slot must come oldest first. False if
 * there is no memory.
 */
bool parked_add(struct thread_state *thread, const struct pending_return *call);

bool parked_has(const struct thread_state *thread, struct call_mark mark);

/* Removes the oldest entry at that slot, and copies it to `call`. False if there is none. */
bool parked_take(struct thread_state *thread, const uintptr_t *return_slot,
		 struct pending_return *call);

void parked_clear(struct thread_state *thread);
