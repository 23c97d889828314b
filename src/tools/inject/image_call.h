/* What the launcher does to a process during one stop: a command to its image, and the edits. */
#pragma once

#include "format/image_control.h"
#include "format/profile_file.h"
#include "ptrace/stop.h"

struct inject_settings {
	const char *image_paths[2]; /* for 64 and for 32 bits; NULL if there is none */
	const struct profile_file *file;
	bool is_forced;   /* --force */
	bool is_listing;  /* --list */
	bool is_launched; /* the process is the launcher's child, and has only just begun */
};

struct call_outcome {
	enum image_status status;
	size_t patches; /* installed */
	struct error err;
	bool has_lost_pages; /* of the profile, as a detach has found */
};

/* Maps the image if need be, starts a session and installs its patches. */
void image_call_start(struct stopped_process *process, const struct inject_settings *settings,
		      bool is_overdue, struct call_outcome *outcome);

/*
 * Removes the patches, and ends the session if no thread is using it. With IMAGE_BUSY, call it
 * again after the process has run. A process that another run records is left alone, unless
 * `run_id` is 0.
 */
void image_call_end(struct stopped_process *process, uint64_t run_id, bool is_overdue,
		    struct call_outcome *outcome);
