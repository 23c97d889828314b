/*
 * The launcher's second child. It names addresses while the program runs, and ends the profile.
 * Being a process of its own, it can neither delay a signal nor, by crashing on a damaged debug
 * file, take the program down.
 *
 * It is also a witness. Nothing in a signal says whether it was sent to the launcher or to the
 * whole process group, where the program has it already. The worker is in that group, with every
 * signal blocked, so it has the second kind pending too.
 */
#pragma once

#include <sys/types.h>

#include "launch/finish.h"

struct worker {
	pid_t pid; /* -1 if there is none */
	int socket;
};

/* `argv` is the launcher's own. If no process can be made, the other functions do without. */
void worker_start(struct worker *worker, const struct run *run, pid_t program, char **argv);

/* Ends it at once. */
void worker_cancel(const struct worker *worker);

/* Whether the worker got this signal too. Each signal answers yes once. */
bool worker_saw_signal(const struct worker *worker, int number);

/* The launcher is about to stop: the worker continues it if the program goes on without it. */
void worker_watch_stopped_program(const struct worker *worker);

/* Has finish_run done, and returns its result. A signal that asks us to end cuts the wait short. */
bool worker_finish(const struct worker *worker, const struct run *run, pid_t exited);
