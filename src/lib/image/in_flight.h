/* What the stopped threads are in the middle of. It walks their stacks, and writes nothing. */
#pragma once

#include "format/image_control.h"

/*
 * Whether a thread is in the dynamic loader, which may have listed a library that it has not yet
 * relocated. Unless `is_overdue`, that includes functions that the loader has called.
 */
bool in_flight_in_loader(const struct image_frame *frames, size_t count, bool is_overdue);

enum in_flight {
	IN_FLIGHT_NOTHING,
	/* A frame of the image is on a stack, or a thunk that an exception may be passing. */
	IN_FLIGHT_FRAME,
	IN_FLIGHT_HIT, /* a thread is executing the image's code */
};

enum in_flight in_flight_find(const struct image_frame *frames, size_t count);

/* Adds edits that put the real return address in place of each thunk. False if memory is short. */
bool in_flight_undo_thunks(const struct image_frame *frames, size_t count);
