/*
 * Descriptors of the files that a running program has loaded, so that they can be symbolized after
 * it has deleted them, or from outside its container. Thread-safe.
 */
#pragma once

#include "format/profile_format.h"

#include <stdbool.h>
#include <sys/types.h>

/* For `ancestor` and its descendants. Lasts as long as this process, and raises RLIMIT_NOFILE. */
struct held_files *held_files_new(pid_t ancestor);

/*
 * Opens the module's file, at `path` or through /proc/PID, unless it is held already. Returns
 * whether it is held now. `pid` is only where the search starts, since a process in a container
 * knows itself by another id.
 */
bool held_files_take(struct held_files *held, const struct profile_module *record, const char *path,
		     pid_t pid);

/* A path that opens the held file, or NULL. Free it. */
char *held_files_path(struct held_files *held, const struct profile_module *record);
