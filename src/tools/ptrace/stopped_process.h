/* The threads and the memory of a process that ptrace/stop.h has stopped. */
#pragma once

#include "ptrace/x86/tracee.h"

struct stopped_process {
	pid_t pid;
	struct tracee *threads; /* at least one; the first thread is missing if it has ended */
	size_t thread_count;
	size_t word_bytes;
	int memory; /* /proc/PID/mem */
	/* The code of os/x86/resume_transfer.h in our library, if it has that; or 0. */
	uint64_t resume_transfer;
};

/* These fail unless all bytes are transferred. Writing also works on read-only private pages. */
bool stopped_process_read(const struct stopped_process *process, uint64_t address, void *bytes,
			  size_t size);
bool stopped_process_write(const struct stopped_process *process, uint64_t address,
			   const void *bytes, size_t size);
