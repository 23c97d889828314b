/* What /proc says of this process's threads. Hit path. */
#pragma once

#include "common/compiler.h"

/* Calls `visit` with each thread's id. False if they cannot be listed. */
bool timer_tasks_visit(void (*visit)(int tid));

/* The signals that are pending for a thread and that it blocks, as a mask; 0 if unknown. */
uint64_t timer_tasks_stuck_signals(int tid);
