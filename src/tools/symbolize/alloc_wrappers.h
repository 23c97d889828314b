/* Functions that only pass an allocation on, so that it is charged to their caller. */
#pragma once

#include "reader/profile.h"
#include "symbolize/named_frame.h"

/* Knows the C, C++ and Rust standard libraries, and the recording's `wrapper` rules. */
bool frame_is_wrapper(const struct named_frame *frame, const struct loaded_file *module,
		      const struct options *options);
