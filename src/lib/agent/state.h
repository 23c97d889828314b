/* The agent's state for one session: from a start to the matching stop. */
#pragma once

#include "format/profile_file.h"
#include "writer/store.h"

/* A hit in another thread may outlast the session: see agent_retire_earlier. */
struct agent_state {
	struct options options;
	struct store store;
	struct profile_id name;
	profile_ref manual_probe; /* the record for trapprof_sample, once there is one */
	/* Passed to the timers: see struct timer_plan. */
	int (*filter)(void *argument);
	void *filter_argument;
};

/* The program's arguments, which agent_start sets. */
extern HIDDEN char *const *agent_command;

/* The state of the session that is recording, or NULL. Safe in any thread and on the hit path. */
struct agent_state *agent_current(void);
void agent_set_current(struct agent_state *agent);

/* A state with the default options, or NULL for want of memory. */
struct agent_state *agent_new(void);

/* Frees a state that never reached agent_create or agent_join. */
void agent_discard(struct agent_state *agent);

/* Call it when `agent` has begun a session. Frees the state of SESSIONS_KEPT + 1 sessions ago. */
void agent_retire_earlier(struct agent_state *agent);
