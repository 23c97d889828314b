/* The places at which a stopped process will go on: its threads' pcs, and its signal frames'. */
#pragma once

#include "format/image_control.h"
#include "ptrace/proc.h"
#include "ptrace/stop.h"

struct resume_points {
	struct image_frame *frames; /* one for each thread, in order, and then the signal frames */
	uint64_t *pc_addresses;     /* for a signal frame, where its pc is stored */
	size_t count;
};

/* It searches the stacks by bytes, so it needs no unwind rules, and may find frames that are dead.
 */
void resume_points_init(struct resume_points *points, const struct stopped_process *process,
			const struct proc_maps *maps);
void resume_points_deinit(struct resume_points *points);

/* Makes each pc that of the same frame in `moved`. */
bool resume_points_move(const struct resume_points *points, struct stopped_process *process,
			const struct image_frame *moved);
