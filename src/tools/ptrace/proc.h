/* What /proc says of another process. Any thread's id serves as `pid`. */
#pragma once

#include <sys/types.h>

#include "base/compiler.h"

/* The text after "NAME:\t" in one of its files, to be freed; NULL if there is no such line. */
char *proc_entry_text(pid_t pid, const char *entry, const char *name);
char *proc_status_text(pid_t pid, const char *name);

/* The last number on that line, or -1. For NSpid that is the id in the thread's own namespace. */
long proc_status_number(pid_t pid, const char *name);

/* A set of signals or of capabilities. It is empty if the process has ended. */
uint64_t proc_status_mask(pid_t pid, const char *name);

/* Our copy of one of its descriptors, or a negative errno. Linux 5.6; 6.9 if `is_later_thread`. */
int proc_copy_descriptor(pid_t pid, bool is_later_thread, int fd);

/* Reads from the process itself, which need not be stopped. */
bool process_read(pid_t tid, uint64_t address, void *buffer, size_t size);

/* The letter that ps shows. X for a thread that is gone. */
char proc_state(pid_t pid);

/* False once the thread has ended, even if nobody has waited for it. */
bool proc_is_alive(pid_t pid);

/* Sets `ids` to the numbers that name entries of a directory, to be freed. Returns how many. */
size_t proc_list_ids(const char *directory, pid_t **ids);

/* A thread of the process that has not ended, by preference the first; or 0. */
pid_t proc_living_thread(pid_t pid);

struct proc_mapping {
	uint64_t start, end, offset;
	int protection; /* PROT_ flags */
	bool is_shared;
	char *path; /* as the kernel shows it; "" for anonymous memory */
};

struct proc_maps {
	struct proc_mapping *mappings; /* in order of address */
	size_t count;
};

/* False if they cannot be read. The first thread has none once it has ended. */
bool proc_maps_init(struct proc_maps *maps, pid_t pid);
void proc_maps_deinit(struct proc_maps *maps);

/* The mapping that holds `address`, or NULL. */
const struct proc_mapping *proc_maps_find(const struct proc_maps *maps, uint64_t address);
