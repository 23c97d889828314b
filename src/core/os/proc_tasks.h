/* What /proc says of this process's threads. Hit path. */
#pragma once

#include "base/compiler.h"

/* Calls `visit` with each thread's id. False if they cannot be listed. */
bool proc_tasks_visit(void (*visit)(int tid));

/* How many threads there are, or 0 without /proc. Opens no descriptor. */
size_t proc_tasks_count(void);

struct task_signals {
	uint64_t pending, blocked;
};

/* A thread's signal masks; zeros if they cannot be read. */
struct task_signals proc_tasks_signals(int tid);
