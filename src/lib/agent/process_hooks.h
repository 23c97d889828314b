/* Hooks fork, exec and exit, to keep this process's record in the profile up to date. */
#pragma once

#include "writer/store.h"

/* Sets the hooks that are still missing. Call it at the start of each session. */
void process_watch(void);

/* Runs in the child of a fork. process_watch registers it with libc, except in the image. */
void process_after_fork(void);

/* Sets the state in this process's record, and the time with it. */
void process_mark(enum profile_process_state state);
