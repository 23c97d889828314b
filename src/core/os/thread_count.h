/* Counts this process's threads. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

/* 0 without /proc. */
size_t process_thread_count(void);

/* Whether the process has a thread besides the caller's. */
bool process_has_other_threads(void);
