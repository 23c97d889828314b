/* Follows threads as they begin and end, for their names and their timers. */
#pragma once

#include "agent/lifecycle.h"

/* Hooks what the options need and has not been hooked yet. */
void threads_watch(const struct options *options);

/* Starts the run's timers, if it has any. False for want of memory. */
bool threads_sample(const struct agent_state *agent, uint32_t frequency);
