/*
 * The program's process. It is forked first and waits, since the profile is named after its pid.
 * It then execs with the signal mask, dispositions and descriptors that the launcher inherited.
 */
#pragma once

#include <sys/types.h>

#include "format/profile_id.h"
#include "launch/program.h"

struct child {
	pid_t pid;
	int socket;
	bool needs_image, has_loader; /* as in its struct program */
};

/* From here on the launcher has every signal blocked, and supervise() waits for them. */
bool child_fork(struct child *child, const struct program *program, char *const *command,
		const char *preload_list, struct error *err);

/* Returns 0 once the exec has happened, or its errno: the process is then gone. */
int child_release(struct child *child, const struct profile_id *run);

/* The two halves of child_release. */
void child_let_go(const struct child *child, const struct profile_id *run);
int child_await_exec(struct child *child);

/* Ends a child that was never released. */
void child_cancel(struct child *child);

/* For --exec: runs the program in this process, with no child. Returns the errno if that fails. */
int child_become(const struct program *program, char *const *command, const char *preload_list,
		 const struct profile_id *run);

/* Makes this process die with its parent. It ends here if that has happened already. */
void die_with_parent(pid_t parent);
