/*
 * Counts a profile's writers on file systems where their flocks cannot.
 *
 * A writer keeps no descriptor, so its flock lasts only if its mapping holds the open file. On
 * overlayfs the mapping holds the file underneath instead. There, each writer also attaches a page
 * of System V shared memory, whose attachments the kernel counts through fork, exec and death. The
 * header names the page, which vanishes with its last user. Not for the hit path.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

enum writers {
	WRITERS_NONE,
	WRITERS_SOME,
	WRITERS_UNKNOWN, /* they may be in another IPC namespace, or could not be counted */
};

/* Whether the file is on a file system that is known to keep a mapped file's flock. */
bool writer_count_is_needless(int fd);

/* Counts this process in. Returns the page for writer_count_leave, or NULL if that failed. */
void *writer_count_join(struct profile_header *header, int fd);
void writer_count_leave(void *page);

/* Whether any process is counted in for this very file, rather than for one that it copies. */
enum writers writer_count_check(const struct profile_header *header, int fd);
