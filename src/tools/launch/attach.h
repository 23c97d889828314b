/* -p and --detach: records processes that are running already, and leaves them as they were. */
#pragma once

#include "launch/launch.h"

/* Refuses what cannot combine with -p or --detach. `program` is NULL if none was named. */
bool attach_check_options(const struct options *options, const char *program, struct error *err);

/* Attaches, records until it is told to end, detaches and prints the summary. Returns our status.
 */
int attach_and_record(struct launch *launch, struct options *options);

/* Ends the run that is recording `pid`, in each of its processes. Returns our status. */
int attach_clean_up(pid_t pid);
