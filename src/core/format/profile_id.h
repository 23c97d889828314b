/* A run's id and its profile's path, as child processes inherit them. Not for the hit path. */
#pragma once

#include <linux/limits.h>

#include "base/error.h"

/* A process that starts with this variable set records into the profile that it names. */
#define PROFILE_RUN_VARIABLE "TRAPPROF_RUN"
#define PROFILE_RUN_ENTRY_BYTES (PATH_MAX + 32)

struct profile_id {
	uint64_t id;
	char path[PATH_MAX]; /* absolute */
};

/* Writes the whole environment entry: TRAPPROF_RUN=id:path. */
void profile_id_format(const struct profile_id *run, char entry[PROFILE_RUN_ENTRY_BYTES]);

/* Reads the variable's value. */
bool profile_id_parse(struct profile_id *run, const char *value, struct error *err);

/* trapprof.PROGRAM.PID.tprof, from the base name of `program`. */
void profile_default_name(char name[NAME_MAX + 1], const char *program, int pid);
