#undef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64

#include "format/profile_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/syscall.h"

/* Together these keep the header within the first window. */
#define COMMAND_BYTES ((size_t)64 << 10)
#define OPTIONS_BYTES ((size_t)3 << 20)

/* These two set errno when they fail. */
static bool make_absolute(char absolute[PATH_MAX], const char *path)
{
	size_t length = 0;

	if (path[0] != '/') {
		/* libc's getcwd has a fallback that allocates. */
		const long result = SYS(getcwd, absolute, PATH_MAX);

		if (sys_failed(result) || absolute[0] != '/') {
			errno = sys_failed(result) ? (int)-result : ENOENT;
			return false;
		}
		length = strlen(absolute);
		if (length > 1)
			absolute[length++] = '/';
	}
	if (length + strlen(path) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return false;
	}
	memcpy(absolute + length, path, strlen(path) + 1);
	return true;
}

bool profile_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	struct rlimit limit;

	/* A write past the limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) {
		errno = EFBIG;
		return false;
	}
	for (size_t done = 0; done < size;) {
		const ssize_t count =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX_OF(count, 0);
	}
	return true;
}

static uint64_t new_run_id(void)
{
	uint64_t id = 0;

	if (SYS(getrandom, &id, sizeof(id), GRND_NONBLOCK) != (long)sizeof(id))
		id = sys_clock_ns(CLOCK_REALTIME) ^ (uint64_t)SYS(getpid) << 40;
	return id;
}

static uint32_t implied_flags(const struct options *options)
{
	const bool windowed = options->paused || options_have_rule(options, RULE_WITHIN) ||
			      options_have_rule(options, RULE_START_AT);

	return (windowed ? PROFILE_WINDOWED | PROFILE_NEVER_ON : 0U) |
	       (options->no_stacks ? PROFILE_NO_STACKS : 0U) |
	       (options->time ? PROFILE_TIMED : 0U) | (options->list ? PROFILE_LISTED : 0U);
}

/* Copies as much of the command as fits, and returns its size. */
static size_t copy_command(char *to, char *const *command)
{
	size_t size = 0;

	for (; *command != NULL && size < COMMAND_BYTES; command++) {
		const size_t length = strnlen(*command, COMMAND_BYTES - size - 1);

		memcpy(to + size, *command, length);
		size += length + 1;
	}
	return size;
}

/* All that precedes the first chunk, in the options' arena. */
static struct profile_header *new_header(struct options *options, char *const *command,
					 uint32_t flags, struct error *err)
{
	const char *encoded = NULL;
	size_t encoded_size = 0;

	if (!options_encode(options, &encoded, &encoded_size, err))
		return NULL;
	if (encoded_size > OPTIONS_BYTES) {
		fail(err, "the options and patch sets take more than %zu MiB: use fewer, or globs",
		     OPTIONS_BYTES >> 20);
		return NULL;
	}
	const size_t command_offset = sizeof(struct profile_header) + encoded_size;
	struct profile_header *header = arena_alloc(
		&options->arena, command_offset + COMMAND_BYTES + (size_t)2 * PROFILE_UNIT);

	if (header == NULL) {
		fail(err, "out of memory");
		return NULL;
	}
	memcpy(header->magic, PROFILE_MAGIC, sizeof(header->magic));
	memcpy(header + 1, encoded, encoded_size);
	header->options_size = (uint32_t)encoded_size;
	header->command_size = (uint32_t)copy_command((char *)header + command_offset, command);
	header->version = PROFILE_VERSION;
	header->first_chunk =
		(uint32_t)ROUND_UP(command_offset + header->command_size, PROFILE_UNIT);
	/* Room for a struct file_request. */
	header->first_chunk += flags & PROFILE_LAUNCHED ? PROFILE_UNIT : 0;
	header->run_id = new_run_id();
	header->cursor = header->file_size = header->first_chunk;
	header->limit = options->max_size != 0 ? MIN_OF(options->max_size, PROFILE_LARGEST_LIMIT)
					       : PROFILE_DEFAULT_LIMIT;
	header->start_epoch_ns = sys_clock_ns(CLOCK_REALTIME);
	header->start_ns = header->latest_ns = sys_clock_ns(CLOCK_MONOTONIC);
	header->flags = flags | implied_flags(options);
	header->depth = options->depth;
	header->every = options->every;
	header->sample_bytes = options->sample_bytes;
	return header;
}

static bool may_replace(const char *path, struct error *err)
{
	struct stat status;

	if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
		return true;
	errno = S_ISLNK(status.st_mode) ? ELOOP : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	const char *what = errno == ELOOP    ? "a symbolic link"
			   : errno == EISDIR ? "a directory"
					     : "not a regular file";
	const int cause = errno;

	fail(err, "cannot write the profile %s: it is %s; name another file", path, what);
	errno = cause;
	return false;
}

/* Otherwise btrfs needs a new block for each page that is rewritten, and may have none left. */
static void forbid_copy_on_write(int fd)
{
	int flags = 0;

	if (SYS(ioctl, fd, FS_IOC_GETFLAGS, &flags) == 0)
		SYS(ioctl, fd, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
}

/* The file gets its name only once it is whole, and a rename follows no link. Sets errno. */
static bool write_and_rename(struct profile_file *file, const struct profile_header *header)
{
	const char *path = file->run.path;
	char temporary[PATH_MAX + 32];

	(void)snprintf(temporary, sizeof(temporary), "%.*s/.trapprof.%" PRIx64,
		       (int)(strrchr(path, '/') - path), path, header->run_id);
	file->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file->fd < 0)
		return false;
	/* Whatever the umask, the run's processes must be able to open it. */
	(void)fchmod(file->fd, S_IRUSR | S_IWUSR);
	(void)flock(file->fd, LOCK_SH | LOCK_NB);
	forbid_copy_on_write(file->fd);
	if (profile_write_at(file->fd, header, header->first_chunk, 0) &&
	    rename(temporary, path) == 0)
		return true;
	const int cause = errno;

	unlink(temporary);
	profile_file_deinit(file);
	errno = cause;
	return false;
}

bool profile_file_create(struct profile_file *file, const char *path, struct options *options,
			 char *const *command, uint32_t flags, struct error *err)
{
	const struct profile_header *header = new_header(options, command, flags, err);

	file->fd = -1;
	if (header == NULL) {
		errno = ENOMEM;
		return false;
	}
	if (!may_replace(path, err))
		return false;
	file->run.id = header->run_id;
	if (make_absolute(file->run.path, path) && write_and_rename(file, header))
		return true;
	const int cause = errno;

	fail(err, "cannot write the profile %s: %s; name another file", path, errno_text(cause));
	errno = cause;
	return false;
}

static bool read_header(int fd, struct profile_header *header)
{
	return pread(fd, header, sizeof(*header), 0) == (ssize_t)sizeof(*header) &&
	       memcmp(header->magic, PROFILE_MAGIC, sizeof(header->magic)) == 0 &&
	       header->version != 0 && header->version <= PROFILE_VERSION;
}

bool profile_file_read_header(const struct profile_file *file, struct profile_header *header)
{
	return read_header(file->fd, header) && header->run_id == file->run.id;
}

bool profile_file_open(struct profile_file *file, const char *path, struct error *err)
{
	struct profile_header header;

	file->fd = make_absolute(file->run.path, path)
			   ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
			   : -1;
	if (file->fd < 0)
		return fail(err, "cannot open %s for writing: %s", path, errno_text(errno));
	if (!read_header(file->fd, &header)) {
		profile_file_deinit(file);
		return fail(err, "%s is not a profile of this version of trapprof", path);
	}
	(void)flock(file->fd, LOCK_SH);
	file->run.id = header.run_id;
	return true;
}

void profile_file_deinit(struct profile_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

static bool cut_to_cursor(int fd, struct profile_header *header)
{
	const uint64_t size = LOAD_ACQUIRE(header->cursor);
	struct stat status;

	if ((LOAD_ACQUIRE(header->flags) & PROFILE_NEVER_TRIM) != 0 ||
	    writer_count_check(header, fd) != WRITERS_NONE || fstat(fd, &status) != 0 ||
	    (uint64_t)status.st_size < size)
		return false;
	STORE_RELEASE(header->file_size, size);
	return ftruncate(fd, (off_t)size) == 0;
}

bool profile_trim(int fd)
{
	struct profile_header copy;
	struct profile_header *header =
		read_header(fd, &copy)
			? mmap(NULL, sizeof(copy), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
			: MAP_FAILED;

	if (header == MAP_FAILED)
		return false;
	/* On a full btrfs, older kernels raise SIGBUS for a page that they have written back. */
	const bool trimmed = SYS(madvise, header, sizeof(copy), MADV_POPULATE_WRITE) != -EFAULT &&
			     flock(fd, LOCK_EX | LOCK_NB) == 0 && cut_to_cursor(fd, header);

	/* Even a failed conversion releases the shared lock. */
	(void)flock(fd, LOCK_SH | LOCK_NB);
	munmap(header, sizeof(*header));
	return trimmed;
}

static enum writers try_lock(int fd)
{
	const long result = SYS(flock, fd, LOCK_EX | LOCK_NB);

	/* Our own lock would look like a process that is still recording. */
	SYS(flock, fd, LOCK_UN);
	return result == 0 ? WRITERS_NONE : result == -EWOULDBLOCK ? WRITERS_SOME : WRITERS_UNKNOWN;
}

/* NFS grants an exclusive lock only on a descriptor that is open for writing. */
static enum writers try_lock_for_writing(int fd)
{
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	const int writable = open(path, O_RDWR | O_CLOEXEC);

	if (writable < 0)
		return WRITERS_UNKNOWN;
	const enum writers writers = try_lock(writable);

	close(writable);
	return writers;
}

enum writers profile_writers(int fd)
{
	enum writers by_lock = try_lock(fd);
	struct profile_header header;

	if (by_lock == WRITERS_UNKNOWN)
		by_lock = try_lock_for_writing(fd);
	if (by_lock == WRITERS_SOME || !read_header(fd, &header))
		return by_lock;
	if (by_lock == WRITERS_NONE && !(header.flags & PROFILE_NEVER_TRIM) &&
	    writer_count_is_needless(fd))
		return WRITERS_NONE;
	const enum writers counted = writer_count_check(&header, fd);

	return counted == WRITERS_NONE && writer_count_is_needless(fd) ? by_lock : counted;
}
