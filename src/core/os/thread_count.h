/* Counts this process's threads. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

/* Whether the process has a thread besides the caller's. */
bool process_has_other_threads(void);
