/*
 * A profile as a file: creating, appending to and trimming it, for the launcher and the
 * library alike. Uses no heap, getenv or stdio stream. Not for the hit path.
 *
 * Writers map the file, and would get SIGBUS if it shrank. So each holds a shared flock on it, and
 * the unused tail is truncated only under an exclusive one. Where that does not work,
 * writer_count.h does.
 */
#pragma once

#include <sys/mman.h>

#include "config/options.h"
#include "format/gap_format.h"
#include "format/profile_format.h"
#include "format/profile_id.h"
#include "format/writer_count.h"
#include "os/syscall.h"

/* The file is grown to at least this many bytes past header.cursor. */
#define PROFILE_AHEAD ((uint64_t)64 << 20)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Publishes to all writers that the file is at least `size` long. Safe on the hit path. */
static inline void profile_raise_file_size(struct profile_header *header, uint64_t size)
{
	uint64_t known = LOAD_ACQUIRE(header->file_size);

	while (known < size && !COMPARE_AND_SWAP(header->file_size, known, size))
		known = LOAD_ACQUIRE(header->file_size);
}

/* For a full btrfs, which may refuse the mapped page and still take a write. Safe on the hit path.
 */
static inline bool profile_write_abandoned_flag(int fd)
{
	const size_t offset = offsetof(struct profile_header, flags);
	uint32_t flags = 0;

	if (SYS(pread64, fd, &flags, sizeof(flags), offset) != sizeof(flags))
		return false;
	flags |= PROFILE_ABANDONED;
	return SYS(pwrite64, fd, &flags, sizeof(flags), offset) == sizeof(flags);
}

struct profile_file {
	struct profile_id run;
	int fd; /* close-on-exec, for reading and writing, with a shared flock; -1 if closed */
};

/*
 * Creates a profile with mode 0600 and a complete header, from finished options and a
 * NULL-terminated command.
 * `flags` (enum profile_flag) adds to those that the options imply. An older regular
 * file at `path` is replaced, and only on success; a link, device or directory is refused.
 * A failure also sets errno.
 */
bool profile_file_create(struct profile_file *file, const char *path, struct options *options,
			 char *const *command, uint32_t flags, struct error *err);

/* Opens an existing profile for writing. Fails if it is newer than PROFILE_VERSION. */
bool profile_file_open(struct profile_file *file, const char *path, struct error *err);

/* False if the file no longer holds this run, since someone has emptied or overwritten it. */
bool profile_file_read_header(const struct profile_file *file, struct profile_header *header);

void profile_file_deinit(struct profile_file *file);

/* Writes all of it, and never raises SIGXFSZ. A failure sets errno. */
bool profile_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/*
 * Truncates the file to its contents, unless it has another writer; returns whether it did.
 * It never waits for a writer, and a process may still join afterwards.
 */
bool profile_trim(int fd);

/* Whether others are writing to the file. Releases the lock that `fd` holds. */
enum writers profile_writers(int fd);

static inline bool profile_has_writers(int fd)
{
	return profile_writers(fd) == WRITERS_SOME;
}
