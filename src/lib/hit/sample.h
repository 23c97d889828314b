/* Hit path. */
#pragma once

#include "thread/thread_state.h"

/* Adds a sample of `weight` to a stack, with the recorder locked. */
void sample_book(struct recorder *recorder, profile_ref probe, tree_place place, uint64_t weight);
