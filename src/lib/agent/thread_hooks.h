/* Follows threads as they begin and end, for their names and their timers. */
#pragma once

#include "agent/state.h"

/* Sets the hooks that the options need and that are still missing. */
void threads_watch(const struct options *options);

/* Starts the session's timers, if it has any. False if memory is short. */
bool threads_sample(const struct agent_state *agent, uint32_t frequency);
