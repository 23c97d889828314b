/*
 * Starts and stops every other part of the library, in order. Not thread-safe. Call between
 * thread_ignore_begin and thread_ignore_end.
 */
#pragma once

#include "agent/state.h"

/* Creates a profile from the finished options, and starts recording. 0 or a negative errno. */
int agent_create(struct agent_state *agent, struct error *err);

/*
 * Starts recording into the existing profile `agent->name`, with the options stored there. Returns
 * 0 or a negative errno: -ESTALE if the profile is gone or this process cannot open it.
 */
int agent_join(struct agent_state *agent, struct error *err);

/* The same for a profile that the launcher has opened. Only the id of `agent->name` is used. */
int agent_join_descriptor(struct agent_state *agent, int fd, struct error *err);

/* Ends the current session, if there is one. Patches stay, and do nothing. */
void agent_stop(void);
