/* stat and fstat without libc, alike in both word sizes. Safe on the hit path. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "os/syscall.h"

static inline bool file_status_at(int directory, const char *name, struct stat64 *status, int flags)
{
#ifdef SYS_fstatat64
	return SYS(fstatat64, directory, name, status, flags) == 0;
#else
	return SYS(newfstatat, directory, name, status, flags) == 0;
#endif
}

static inline bool path_status(const char *name, struct stat64 *status)
{
	return file_status_at(AT_FDCWD, name, status, 0);
}

static inline bool descriptor_status(int fd, struct stat64 *status)
{
	return file_status_at(fd, "", status, AT_EMPTY_PATH);
}

/* The number of a namespace such as /proc/self/ns/pid, or 0 without /proc. */
static inline uint32_t namespace_number(const char *link)
{
	struct stat64 status = {0};

	return path_status(link, &status) ? (uint32_t)status.st_ino : 0;
}
