/*
 * A profile as a file: creating, appending to and trimming it, for the launcher and the
 * library alike. Uses no heap, getenv or stdio stream. Not for the hit path.
 *
 * Writers map the file, and would get SIGBUS if it shrank. So each holds a shared flock on it, and
 * the unused tail is truncated only under an exclusive one. Where that does not work,
 * writer_count.h does.
 */
#pragma once

#include "config/options.h"
#include "format/profile_format.h"
#include "format/profile_id.h"
#include "format/writer_count.h"

/* The file is grown to at least this many bytes past header.cursor. */
#define PROFILE_AHEAD ((uint64_t)64 << 20)

/* Publishes to all writers that the file is at least `size` long. Safe on the hit path. */
static inline void profile_raise_file_size(struct profile_header *header, uint64_t size)
{
	uint64_t known = LOAD_ACQUIRE(header->file_size);

	while (known < size && !COMPARE_AND_SWAP(header->file_size, known, size))
		known = LOAD_ACQUIRE(header->file_size);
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

/* Adds a chunk whose items are `size` bytes at `items`. The profile may still have writers. */
bool profile_file_append(const struct profile_file *file, enum profile_chunk_type type,
			 const void *items, size_t size, struct error *err);

/* Extends the file past its cursor, for writers that cannot reopen it after chroot or setuid. */
void profile_file_grow(const struct profile_file *file);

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
