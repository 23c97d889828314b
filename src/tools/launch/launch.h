/* One invocation of the launcher: what it was asked for, and the profile that it created. */
#pragma once

#include "format/profile_file.h"

struct launch {
	const struct options *options;
	struct profile_file file;
	const char *output;         /* the profile's path, as the user knows it */
	const char *report_command; /* how to call trapprof-report from the user's shell */
};
