/* What the library does once it is in a process, however it got there. */
#pragma once

enum load_kind {
	LOADED_FIRST, /* by the dynamic loader, before any other constructor ran */
	LOADED_LATE,  /* by dlopen, or after another library's constructor */
};

struct startup {
	char **argv, **envp;
	enum load_kind kind;
};

/*
 * Starts recording if the environment asks for it. On failure it prints why, and the program runs
 * unprofiled. Works before libc is initialised: it uses no getenv, stdio stream or dlopen.
 */
void agent_start(const struct startup *startup);
