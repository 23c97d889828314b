/*
 * Sees to it that a program which cannot take the library runs as it does bare, and finds out why
 * for the report. Not for the hit path.
 */
#pragma once

#include "agent/state.h"
#include "arch/cpu.h"

/* A hooked call of execve or its kin. */
struct exec_call {
	const struct registers *at_entry;
	size_t environment; /* which argument that is */
	const char *program;
};

/*
 * Returns why the program will not join the run, or PROFILE_EXEC_NO_OBSTACLE. Where the loader
 * would complain of the library, takes that out of the call's environment.
 */
const char *child_program_check(const struct exec_call *call, const struct profile_id *run);

/* Takes the library and this run out of the call's environment. */
void child_program_exclude(const struct exec_call *call, const struct profile_id *run);

/*
 * For the program itself, once its modules are listed: the sanitizer that it is built with, or
 * NULL. Also keeps AddressSanitizer from refusing to run behind a preloaded library.
 */
const char *child_program_sanitizer(void);
