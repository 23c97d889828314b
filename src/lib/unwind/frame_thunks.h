/*
 * Finds a thunk again by its call's frame: the return slot and the return address. No two frames
 * that exist at once have the same slot, so each has its thunk to itself. Hit path.
 */
#pragma once

#include <stdint.h>

/* The number of that frame's thunk, or 0. */
uint32_t frame_thunks_find(const uintptr_t *return_slot);

/* Without memory for it, the thunk serves only this call. */
void frame_thunks_add(const uintptr_t *return_slot, uint32_t number);
