/* Follows the process through fork, exec and exit, and keeps its record true. */
#pragma once

#include "writer/store.h"

/* Hooks what has not been hooked yet. Call it at the start of each run. */
void process_watch(void);

/* Sets the state in this process's record, and the time with it. */
void process_mark(enum profile_process_state state);

/* Trims a profile that this process has let go of, if nobody else writes to it. */
void process_trim(const struct store *store);
