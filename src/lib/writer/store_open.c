/* How a store begins and ends. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/profile_file.h"
#include "format/writer_count.h"
#include "os/private_descriptors.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "writer/store.h"

#define LOCK_ATTEMPTS 2000
/* Enough for most profiles, and little enough for a program that locks all its memory. */
#define FIRST_VIEW_BYTES ((size_t)512 << 10)

/* A trim holds the exclusive lock for a moment only, unless somebody has stopped it. */
static bool lock_shared(int fd)
{
	static const long millisecond[2] = {0, 1000000};

	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		const long result = SYS(flock, fd, LOCK_SH | LOCK_NB);

		if (result != -EWOULDBLOCK)
			return result == 0;
		SYS(nanosleep, millisecond, NULL);
	}
	return false;
}

static bool is_whole(const struct profile_header *header, uint64_t size)
{
	const uint64_t described =
		sizeof(*header) + (uint64_t)header->options_size + header->command_size;

	return memcmp(header->magic, PROFILE_MAGIC, sizeof(header->magic)) == 0 &&
	       header->version == PROFILE_VERSION && described <= header->first_chunk &&
	       header->first_chunk <= MIN_OF(size, PROFILE_WINDOW - FIRST_VIEW_BYTES) &&
	       header->first_chunk <= header->cursor && header->cursor % PROFILE_UNIT == 0;
}

/* Returns 0 or an errno. */
static int map_file(struct store *store, int fd, uint64_t run_id, struct error *err)
{
	const bool locked = lock_shared(fd);
	struct profile_header header;
	struct stat64 status;

	/* The size is read last: it only grows while we hold the lock. */
	if (pread64(fd, &header, sizeof(header), 0) != (ssize_t)sizeof(header) ||
	    fstat64(fd, &status) != 0 || !is_whole(&header, (uint64_t)status.st_size) ||
	    header.file_size > (uint64_t)status.st_size) {
		fail(err, "%s is not a whole profile of this version", store->path);
		return EINVAL;
	}
	store->has_company = header.latest_ns != header.start_ns;
	if (header.run_id != run_id) {
		fail(err, "%s now holds another run", store->path);
		return ESTALE;
	}
	const size_t size = ROUND_DOWN(header.first_chunk, PAGE_BYTES) + FIRST_VIEW_BYTES;
	char *start = vm_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == NULL) {
		fail(err,
		     "cannot map %s: put the profile on another file system, or raise "
		     "the limit on address space",
		     store->path);
		return ENOMEM;
	}
	store->windows[0] = start;
	store->first_view_bytes = size;
	store->header = (struct profile_header *)start;
	store->run_id = run_id;
	store->device = status.st_dev;
	store->inode = status.st_ino;

	const bool must_count = !locked || !writer_count_is_needless(fd);

	if (must_count)
		store->writer_page = writer_count_join(store->header, fd);
	if (!locked || (must_count && store->writer_page == NULL))
		__atomic_fetch_or(&store->header->flags, PROFILE_NEVER_TRIM, __ATOMIC_SEQ_CST);
	return 0;
}

bool store_init_from(struct store *store, int fd, uint64_t run_id, struct error *err)
{
	const int cause = map_file(store, fd, run_id, err);

	errno = cause;
	return cause == 0;
}

struct opening {
	struct store *store;
	uint64_t run_id;
	struct error *err;
	int cause;
};

static void open_and_map(void *opaque)
{
	struct opening *job = opaque;
	const char *path = job->store->path;
	const int fd = open64(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);

	if (fd < 0) {
		job->cause = errno;
		fail(job->err, "cannot open %s: %s", path, errno_text(job->cause));
		return;
	}
	job->cause = map_file(job->store, fd, job->run_id, job->err);
	/* The mapping keeps the open file, and with it the lock. */
	close(fd);
}

bool store_init(struct store *store, const char *path, uint64_t run_id, struct error *err)
{
	struct opening job = {store, run_id, err, EAGAIN};

	memcpy(store->path, path, strnlen(path, sizeof(store->path) - 1));
	if (!with_private_descriptors(open_and_map, &job))
		fail(err, "cannot open %s: no thread can be started for that", path);
	errno = job.cause;
	return job.cause == 0;
}

/* Ends the giving out of chunks, and returns the end of all that a thread can be using. */
static uint64_t stop_giving(struct store *store)
{
	(void)EXCHANGE(store->closed, true);
	return ROUND_UP(LOAD_ACQUIRE(store->header->cursor), PAGE_BYTES);
}

/* Maps `fd` (or blank memory) over the first `used` bytes of a view, and unmaps the rest. */
static bool replace_view(char *view, size_t size, size_t used, int fd, uint64_t offset)
{
	const int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	if (used < size)
		vm_unmap(view + used, size - used);
	return used == 0 || vm_mmap(view, MIN_OF(used, size), PROT_READ | PROT_WRITE,
				    flags | MAP_FIXED, fd, fd >= 0 ? offset : 0) != NULL;
}

static bool replace_windows(struct store *store, uint64_t end, int fd)
{
	store->mapped_end = end;

	bool replaced = replace_view((char *)store->header, store->first_view_bytes,
				     (size_t)MIN_OF(end, PROFILE_WINDOW), fd, 0);

	for (size_t i = 0; i <= LOAD_ACQUIRE(store->last_window); i++) {
		char *window = LOAD_ACQUIRE(store->windows[i]);
		const uint64_t offset = (uint64_t)i * PROFILE_WINDOW;
		const size_t used = offset < end ? (size_t)MIN_OF(end - offset, PROFILE_WINDOW) : 0;

		if (window == NULL || window == (char *)store->header)
			continue;
		if (used == 0)
			STORE_RELEASE(store->windows[i], NULL);
		replaced &= replace_view(window, PROFILE_WINDOW, used, fd, offset);
	}
	return replaced;
}

static void leave_writers(struct store *store)
{
	writer_count_leave(store->writer_page);
	store->writer_page = NULL;
}

/* The lock goes with the last mapping of the open file that took it. */
static bool map_without_lock(struct store *store, int fd, void *unused)
{
	(void)unused;
	return replace_windows(store, stop_giving(store), fd);
}

bool store_close(struct store *store)
{
	if (LOAD_ACQUIRE(store->closed) || !store_reopen(store, map_without_lock, NULL))
		return false;
	leave_writers(store);
	return true;
}

static bool trim(struct store *store, int fd, void *unused)
{
	(void)store;
	(void)unused;
	return profile_trim(fd);
}

void store_trim(struct store *store)
{
	(void)store_reopen(store, trim, NULL);
}

void store_deinit(struct store *store)
{
	if (store->header == NULL)
		return;
	store_check(store);
	if (!LOAD_ACQUIRE(store->closed))
		replace_windows(store, stop_giving(store), -1);
	leave_writers(store);
}

static void unmap_view(const struct store *store, char *view, size_t size, uint64_t offset)
{
	const uint64_t end = store->mapped_end != 0 ? store->mapped_end : UINT64_MAX;

	if (offset < end)
		vm_unmap(view, (size_t)MIN_OF(end - offset, size));
}

void store_unmap(struct store *store)
{
	for (size_t i = 0; i <= LOAD_ACQUIRE(store->last_window); i++)
		if (store->windows[i] != (char *)store->header)
			unmap_view(store, store->windows[i], PROFILE_WINDOW,
				   (uint64_t)i * PROFILE_WINDOW);
	unmap_view(store, (char *)store->header, store->first_view_bytes, 0);
}
