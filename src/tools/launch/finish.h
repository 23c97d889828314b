/* What is done with the profile once the program has ended. */
#pragma once

#include <sys/types.h>

#include "format/profile_file.h"
#include "symbolize/symbolizer.h"

struct run {
	const struct options *options;
	struct profile_file file;
	const char *output;         /* the profile's path, as the user knows it */
	const char *report_command; /* how to call trapprof-report from the user's shell */
};

/*
 * Stores names in the profile, trims it and prints the summary; for --list, prints the probes.
 * `exited` is the program's id if it ended by itself, and 0 if a signal killed it.
 * False if the run did not record what was asked for, which it has then said.
 */
bool finish_run(const struct run *run, struct namer *namer, pid_t exited);
