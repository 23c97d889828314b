/* Timer samples by Ruby method, and the reading of Ruby's stack. */
#pragma once

#include "script/script.h"

/* For `struct script_language`. */
size_t ruby_read_stack(uintptr_t *frames, int *lines, size_t capacity);

/* For timer_set_sample_handler. */
bool ruby_take_sample(profile_ref probe, ucontext_t *context, uint64_t weight);

/* Drops the samples that are still waiting, which belong to a session that has ended. */
void ruby_forget_samples(void);

/* With the interpreter's lock held, before the first sample. */
void ruby_samples_init(void);
