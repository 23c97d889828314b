/*
 * The constructor. glibc runs it before every other one, libc's included (-z initfirst), and musl
 * right after libc's.
 */
#include <errno.h>
#include <unistd.h>

#include "agent/startup.h"
#include "modules/host_program.h"

#pragma weak environ
#pragma weak program_invocation_name
extern const char *gnu_get_libc_version(void) __attribute__((weak));

/* The kernel puts argc, argv and envp in a row, between our frame and the bytes of AT_RANDOM. */
static char **arguments_before(char **envp)
{
	static char *name_alone[2];
	uintptr_t count = 0;

	if ((uintptr_t)envp < (uintptr_t)&count || (uintptr_t)envp > getauxval(AT_RANDOM)) {
		name_alone[0] = program_invocation_name;
		return name_alone;
	}
	char **argv = envp - 1;

	for (; (uintptr_t)argv[-1] != count; argv--)
		count++;
	return argv;
}

__attribute__((constructor)) static void on_load(int argc, char **argv, char **envp)
{
	(void)argc;
	/* A Go program may have a dynamic loader and no libc. The launcher maps the image there. */
	if (getauxval == NULL)
		return;
	/* musl passes constructors nothing. glibc sets `environ` in a constructor of its own. */
	if (gnu_get_libc_version == NULL)
		agent_start(&(struct startup){arguments_before(environ), environ, LOADED_FIRST});
	else
		agent_start(&(struct startup){argv, envp,
					      environ != NULL ? LOADED_LATE : LOADED_FIRST});
}
