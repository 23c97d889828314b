/* Starts and stops the recording of hits. Not thread-safe, and not for the hit path. */
#pragma once

#include "base/error.h"
#include "config/options.h"

/*
 * Starts recording into `record_store`, paused once if the options say so. Call it before any
 * hit_add_action of this session. `options` must outlive the process's hits: never free them.
 */
bool hit_start(const struct options *options, struct error *err);

/* Ends the session: probes stay armed, but lose their rules' actions. Waits briefly for other hits.
 */
void hit_stop(void);

/* Call it when a module has gone: its addresses may come to mean something else. */
void hit_forget_range(uintptr_t start, uintptr_t end);
