/*
 * An interpreter's own allocator, whose calls a runtime reports from hooks. Its blocks go to the
 * heap of script_open_heap, under the same stacks as a native allocator's. Hit path.
 */
#pragma once

#include "script/script.h"
#include "session/action.h"

struct script_allocator {
	struct action allocate, resize, release;
};

/* Writes three probes with these names. Call it after script_open_heap. */
void script_allocator_init(struct script_allocator *allocator, const char *allocate,
			   const char *resize, const char *release);

/* In these, `hook` is the hook's CALLERS_FRAME. */
void script_allocated(const struct script_allocator *allocator, struct frame_cursor hook,
		      uintptr_t address, size_t size);

/* Call it before the block is freed, since another thread may get its address at once. */
void script_freeing(const struct script_allocator *allocator, struct frame_cursor hook,
		    uintptr_t address);

/* Calls `resize`, which is as realloc but keeps the old block whenever it returns NULL. */
void *script_resize(const struct script_allocator *allocator, struct frame_cursor hook,
		    void *(*resize)(void *context, void *block, size_t size), void *context,
		    void *block, size_t size);
