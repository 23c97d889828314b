/* What the scanner must know of a running profile: its processes, and what it failed to record. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "format/memory_format.h"
#include "format/scan_directory.h"

struct surveyed_process {
	profile_ref ref;
	pid_t pid; /* in its own namespace */
};

struct run_survey {
	int fd;
	struct profile_header header;
	struct surveyed_process *running;
	uint64_t *directories; /* the addresses that a struct scan_directory may have */
	size_t running_count, directory_count;
	unsigned flags; /* PROFILE_SNAPSHOT_UNRECORDED and _UNSEEN_FREES */
};

void run_survey_init(struct run_survey *survey, int fd);
void run_survey_deinit(struct run_survey *survey);

struct scan_target {
	profile_ref process;
	pid_t pid; /* in our namespace */
	uint64_t directory;
};

/* Finds a running process of the profile. On failure, errno is ESRCH if it has ended. */
bool run_survey_find(const struct run_survey *survey, struct surveyed_process process,
		     struct scan_target *target, struct error *err);

/* False unless the process holds this run's directory at that address. */
bool scan_directory_read(struct scan_directory *directory, pid_t tid, uint64_t address,
			 uint64_t run_id);
