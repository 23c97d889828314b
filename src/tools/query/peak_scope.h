/* Whose peaks a selection's peak adds up: those of the processes that --process leaves. */
#pragma once

#include "query/selection.h"

struct peak_scope {
	uint32_t count;
	uint64_t slack; /* the true peak is at most this much higher */
	/* The last of them, which is the only one if `count` is 1. */
	const struct profile *profile;
	const struct process_heap *heap;
};

struct peak_scope peak_scope_of(const struct selection *selection);
