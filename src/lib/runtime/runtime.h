/*
 * Language runtimes. If the process is an interpreter, the script's objects, calls and frames are
 * recorded as well. See language.h for how to add one. Not thread-safe. Not for the hit path.
 */
#pragma once

#include "config/options.h"

/*
 * Starts the runtime of the first interpreter among the modules, now or when one is loaded. It may
 * disable rules that the runtime answers itself. Call it between hit_start and instrument_start.
 */
void runtime_start(struct options *options);

/* Before hit_stop. */
void runtime_stop(void);

/* Whether a runtime has something to record even if no function can be patched. */
bool runtime_is_active(void);
