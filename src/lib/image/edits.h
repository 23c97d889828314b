/*
 * The edits that the launcher is to make. They come from comparing each patch site with what it
 * should hold, so they are right even if an earlier launcher died halfway through its own.
 * The functions return false if memory is short.
 */
#pragma once

#include "format/image_control.h"

void edits_clear(void);
bool edits_add(uintptr_t address, const void *bytes, size_t size);
const struct image_edit *edits_list(uint32_t *count);

/* Writes the patches that the session uses, and moves each pc in one to the instruction's copy. */
bool edits_install(struct image_frame *frames, size_t count);

/* Restores the original bytes. */
bool edits_remove_patches(bool keeps_unwinder_hooks);
