/* One invocation of the launcher: what it was asked for, and the profile that it created. */
#pragma once

#include <sys/types.h>

#include "format/profile_file.h"

struct launch {
	const struct options *options;
	struct profile_file file;
	const char *output;         /* the profile's path, as the user knows it */
	const char *report_command; /* how to call trapprof-report from the user's shell */
};

/* Where the profile goes: -o, a default name, or for --list a temporary one. Free it. */
char *launch_output_path(const struct options *options, const char *program, pid_t pid);
