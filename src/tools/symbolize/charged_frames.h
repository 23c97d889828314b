/* The frames that an allocation is charged to, found without building a selection. */
#pragma once

#include "symbolize/names.h"

struct charged_frame {
	const struct named_frame *frame;
	const char *module;
};

/*
 * Stores up to `capacity` frames of a stack, from the innermost that is no wrapper outwards, and
 * returns how many. Without such a frame it stores the innermost, or else the probe's.
 */
size_t charged_frames(const struct profile *profile, const struct names *names, uint32_t node,
		      uint32_t probe, bool pass_wrappers, struct charged_frame *frames,
		      size_t capacity);
