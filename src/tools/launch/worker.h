/*
 * The launcher's second child. It symbolizes addresses while the program runs, and finishes the
 * profile. As a separate process it cannot delay a signal, and a crash on a damaged debug file does
 * not end the program.
 *
 * It also tells the launcher which signals to forward. A siginfo does not say whether the signal
 * was sent to the launcher alone or to the process group, in which case the program has it already.
 * The worker is in that group with every signal blocked, so only the second kind is pending in it.
 */
#pragma once

#include <sys/types.h>

#include "launch/launch.h"

struct worker {
	pid_t pid; /* -1 if there is none */
	int socket;
	bool has_died; /* before it was asked to finish */
};

/* `argv` is the launcher's own. If no process can be made, the other functions work without one. */
void worker_start(struct worker *worker, const struct launch *launch, pid_t program, char **argv);

/* Ends it at once. */
void worker_cancel(const struct worker *worker);

/* Takes what waitpid has said of the worker while the program runs. */
void worker_note_status(struct worker *worker, int status);

/* Whether the worker got this signal too. Each signal answers yes once. */
bool worker_saw_signal(const struct worker *worker, int number);

/* The launcher is about to stop: the worker continues it if the program goes on without it. */
void worker_watch_stopped_program(const struct worker *worker);

/* Has the worker call finish_run, and returns the result. SIGINT, TERM or QUIT ends the wait. */
bool worker_finish(const struct worker *worker, const struct launch *launch, pid_t exited);
