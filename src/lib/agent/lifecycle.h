/*
 * This process's part in a run: it starts and stops every other part of the library, in order.
 * Callers take turns, and have their own hits ignored.
 */
#pragma once

#include "format/profile_file.h"
#include "writer/store.h"

/* Never freed, since a hit in another thread may outlast the run. */
struct run {
	struct options options;
	struct store store;
	struct profile_id name;
	profile_ref manual_probe;
	/* For the timers: see struct timer_plan. */
	int (*filter)(void *argument);
	void *filter_argument;
};

/* The program's arguments, which the constructor sets. */
extern HIDDEN char *const *run_command;

/* The run that is recording, or NULL. Safe anywhere. */
struct run *run_current(void);

/* A run with the default options, or NULL. */
struct run *run_new(void);

/* Frees a run that never reached run_create or run_join. */
void run_discard(struct run *run);

/*
 * These start recording, and return 0 or a negative errno. One makes a new profile from the run's
 * finished options; the other joins the one that `name` gives, and takes its options from there.
 * The join gives -ESTALE if that profile has gone or is out of this process's reach.
 */
int run_create(struct run *run, struct error *err);
int run_join(struct run *run, struct error *err);

void run_stop(void);
