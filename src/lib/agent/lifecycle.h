/*
 * This process's part in a run: it starts and stops every other part of the library, in order.
 * Callers take turns, and have their own hits ignored.
 */
#pragma once

#include "format/profile_file.h"
#include "writer/store.h"

/* Never freed, since a hit in another thread may outlast the run. */
struct agent_state {
	struct options options;
	struct store store;
	struct profile_id name;
	profile_ref manual_probe;
	/* For the timers: see struct timer_plan. */
	int (*filter)(void *argument);
	void *filter_argument;
};

/* The program's arguments, which the constructor sets. */
extern HIDDEN char *const *agent_command;

/* The run that is recording, or NULL. Safe anywhere. */
struct agent_state *agent_current(void);

/* A run with the default options, or NULL. */
struct agent_state *agent_new(void);

/* Frees a run that never reached agent_create or agent_join. */
void agent_discard(struct agent_state *agent);

/*
 * These start recording, and return 0 or a negative errno. One makes a new profile from the run's
 * finished options; the other joins the one that `name` gives, and takes its options from there.
 * The join gives -ESTALE if that profile has gone or is out of this process's reach.
 */
int agent_create(struct agent_state *agent, struct error *err);
int agent_join(struct agent_state *agent, struct error *err);

void agent_stop(void);
