/* What is done with the profile once the program has ended. */
#pragma once

#include <sys/types.h>

#include "launch/launch.h"
#include "symbolize/symbolizer.h"

/*
 * Stores names in the profile, trims it and prints the summary; for --list, prints the probes.
 * `exited` is the program's id if it ended by itself, and 0 if a signal killed it.
 * False if the run did not record what was asked for, after a message that says so.
 */
bool finish_run(const struct launch *launch, struct symbolizer *symbolizer, pid_t exited);
