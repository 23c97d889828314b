/*
 * The processes of a run under -p: those that were named, their descendants, and any that has
 * inherited the run by fork, whoever its parent is by now. It polls /proc, and stops nothing.
 */
#pragma once

#include <sys/types.h>

#include "util/hash_map.h"

struct relative {
	pid_t pid;
	bool is_named;             /* by -p */
	bool is_recorded;          /* at the last poll */
	unsigned unrecorded_polls; /* since it was first seen, or since its exec */
	uint64_t image_hint;
};

/* Set `run_id`, and leave the rest zero. */
struct family {
	uint64_t run_id;
	struct relative *members; /* parents before their children */
	size_t count;
	struct map listed; /* every pid at the last poll */
};

void family_add(struct family *family, pid_t pid, bool is_named);

/* Adds the new members, drops those that have ended, and sets `is_recorded`. */
void family_poll(struct family *family);

void family_deinit(struct family *family);
