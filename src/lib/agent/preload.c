/* The constructor. It runs before every other one, libc's included (-z initfirst). */
#include <unistd.h>

#include "agent/startup.h"

__attribute__((constructor)) static void on_load(int argc, char **argv, char **envp)
{
	(void)argc;
	/* libc's constructor sets `environ`. */
	agent_start(&(struct startup){argv, envp, environ != NULL ? LOADED_LATE : LOADED_FIRST});
}
