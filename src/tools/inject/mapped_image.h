/* Finds the images that a process has mapped. It trusts nothing that it reads there. */
#pragma once

#include "format/image_control.h"
#include "ptrace/proc.h"
#include "ptrace/stop.h"

struct mapped_image {
	uint64_t base, control; /* addresses */
	struct image_state state;
};

/* The next image, from mapping `*index` on. `process` need only have its `memory`. */
bool mapped_image_next(const struct stopped_process *process, const struct proc_maps *maps,
		       size_t *index, struct mapped_image *image);

/*
 * The id of the run that is recording the process, or 0. It does not stop the process. Keep `hint`,
 * which starts as 0, for the next question about the same process.
 */
uint64_t mapped_image_run(pid_t pid, uint64_t *hint);
