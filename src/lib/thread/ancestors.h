/* The processes that this one descends from by fork, and whose blocks it holds. Hit path. */
#pragma once

#include "thread/thread_state.h"

struct ancestor {
	const struct process_state *process; /* this process's copy, as it was at the fork */
	uint64_t freed_bytes[HEAP_LIMIT];    /* by then */
};

typedef struct thread_state *state_getter(size_t index);

/* Call it before any thread state is reset for `process`: they hold the parent's sums. */
void ancestors_update(const struct process_state *process, state_getter *state_at, size_t count);

/* Whose thread had this number, or NULL if that is too many forks ago. */
const struct ancestor *ancestor_of(uint32_t owner);
