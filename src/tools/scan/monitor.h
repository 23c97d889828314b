/*
 * The launcher's thread for questions about memory. It records live bytes over time, and serves the
 * profile's mailbox. Each snapshot is taken in a child process: if that crashes or is killed for
 * want of memory, the kernel lets the program go on, and the profile says why there is none.
 */
#pragma once

#include "format/profile_file.h"

/* Adds the mailbox, if the run has a heap. Call it before any process joins the run. */
void monitor_prepare(const struct profile_file *file, const struct options *options);

/*
 * NULL if there is nothing to do, or no thread to be had. Both arguments must outlive it.
 * The caller must not be the program's parent, nor wait for children that it did not make itself.
 */
struct monitor *monitor_start(const struct profile_file *file, const struct options *options);

/* Waits for a snapshot that is being taken. Before a detach, --scan takes one of every process. */
void monitor_stop(struct monitor *monitor, bool is_detach);

/* For --snapshot: has the run's launcher take one, or else takes it. Returns when it is written. */
bool monitor_ask(const char *path, const char *label, struct error *err);
