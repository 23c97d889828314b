/* Room for code of ours that takes no system call to get: the zeros that end a mapping of code. */
#pragma once

#include "ptrace/proc.h"
#include "ptrace/stopped_process.h"

/* The very end is for code that does not stay. Code that does goes before it. */
#define PADDING_LAST_BYTES 192

struct padding_need {
	size_t size;
	/* The program will run while it is there, so the zeros must not be constants. */
	bool stays;
	bool (*is_ours)(const uint8_t *bytes); /* from an earlier stop, which serves as well */
};

/* By preference in the vDSO. 0 if there is none. */
uint64_t padding_find(const struct stopped_process *process, const struct proc_maps *maps,
		      const struct padding_need *need);
