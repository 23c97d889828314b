/* Starts the protection against SIGBUS and small signal stacks, with the hooks that hide it. */
#pragma once

#include "agent/state.h"

/* Call it before instrument_start. bus_error_stop ends it. */
void signals_watch(struct agent_state *agent);

/* Whether the sampler may give threads an alternate stack: the program would not see it. */
bool signals_hide_own_stacks(void);
