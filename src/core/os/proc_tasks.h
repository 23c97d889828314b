/* What /proc says of this process's threads. Hit path. */
#pragma once

#include "base/compiler.h"

/* Calls `visit` with each thread's id. False if they cannot be listed. */
bool proc_tasks_visit(void (*visit)(int tid));

struct task_signals {
	uint64_t pending, blocked;
};

/* A thread's signal masks; zeros if they cannot be read. */
struct task_signals proc_tasks_signals(int tid);
