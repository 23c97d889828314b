/*
 * A quicker rb_profile_frames, for use within a hook. It reads the VM's frames itself, and knows
 * the line of each position that it has met. Whenever it meets a new one it asks Ruby for the whole
 * stack, and if the two disagree it leaves the work to Ruby for good.
 */
#pragma once

#include "runtime/ruby/libruby.h"

/* With `checks_always`, every stack is compared with Ruby's, and giving up leaves a warning. */
void ruby_frames_init(bool checks_always);

/* Something that no other living fiber, of any thread, has. */
uintptr_t ruby_fiber_of(const struct ruby_trace *trace);

size_t ruby_frames_read(void *trace, uintptr_t *frames, int *lines, size_t capacity);
