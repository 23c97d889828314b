/* How a store begins and ends. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/profile_file.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "writer/store.h"

#define LOCK_ATTEMPTS 2000

/* Where address space is plentiful, a program that enters a sandbox has all that lies ahead. */
static size_t first_windows(void)
{
	struct rlimit64 limit = {0, 0};

	SYS(prlimit64, 0, RLIMIT_AS, NULL, &limit);
	if (WORD_BYTES < sizeof(uint64_t) || limit.rlim_cur != RLIM64_INFINITY)
		return 1;
	return PROFILE_AHEAD / PROFILE_WINDOW;
}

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
	       header->first_chunk <= MIN_OF(size, PROFILE_WINDOW) &&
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
	if (header.run_id != run_id) {
		fail(err, "%s now holds another run", store->path);
		return ESTALE;
	}
	const size_t count = first_windows();
	char *start =
		vm_mmap(NULL, count * PROFILE_WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == NULL) {
		fail(err,
		     "cannot map %s: put the profile on another file system, or raise "
		     "the limit on address space",
		     store->path);
		return ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		store->windows[i] = start + i * PROFILE_WINDOW;
	store->header = (struct profile_header *)start;
	store->device = status.st_dev;
	store->inode = status.st_ino;
	if (!locked)
		__atomic_fetch_or(&store->header->flags, PROFILE_NEVER_TRIM, __ATOMIC_SEQ_CST);
	return 0;
}

bool store_init(struct store *store, const char *path, uint64_t run_id, struct error *err)
{
	const int fd = open64(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);
	int cause = errno;

	if (fd < 0) {
		fail(err, "cannot open %s: %s", path, errno_text(cause));
	} else {
		memcpy(store->path, path, strnlen(path, sizeof(store->path) - 1));
		cause = map_file(store, fd, run_id, err);
		/* The mapping keeps the open file, and with it the lock. */
		close(fd);
	}
	errno = cause;
	return cause == 0;
}

/* Ends the giving out of chunks, and returns the end of all that a thread can be using. */
static uint64_t stop_giving(struct store *store)
{
	(void)EXCHANGE(store->closed, true);
	return ROUND_UP(LOAD_ACQUIRE(store->header->cursor), PAGE_BYTES);
}

/* Maps `fd` (or blank memory) over the windows, and unmaps what lies from `end` on. */
static bool replace_windows(struct store *store, uint64_t end, int flags, int fd)
{
	char *spare = NULL, *spare_end = NULL; /* neighbours go in one call */
	bool replaced = true;

	for (size_t i = 0; i < STORE_WINDOWS; i++) {
		char *window = LOAD_ACQUIRE(store->windows[i]);
		const uint64_t offset = (uint64_t)i * PROFILE_WINDOW;
		const size_t used = offset < end ? (size_t)MIN_OF(end - offset, PROFILE_WINDOW) : 0;

		if (window == NULL)
			continue;
		if (used > 0)
			replaced &= vm_mmap(window, used, PROT_READ | PROT_WRITE, flags | MAP_FIXED,
					    fd, fd >= 0 ? offset : 0) != NULL;
		if (used == 0)
			STORE_RELEASE(store->windows[i], NULL);
		if (used == PROFILE_WINDOW)
			continue;
		if (window + used != spare_end) {
			vm_unmap(spare, (size_t)(spare_end - spare));
			spare = window + used;
		}
		spare_end = window + PROFILE_WINDOW;
	}
	vm_unmap(spare, (size_t)(spare_end - spare));
	return replaced;
}

bool store_close(struct store *store)
{
	uint64_t size = 0;
	const long fd = LOAD_ACQUIRE(store->closed) ? -EBADF : store_reopen(store, &size);

	if (sys_failed(fd))
		return false;
	/* The lock goes with the last mapping of the open file that took it. */
	const bool replaced = replace_windows(store, stop_giving(store), MAP_SHARED, (int)fd);

	SYS(close, fd);
	return replaced;
}

void store_deinit(struct store *store)
{
	if (store->header != NULL && !LOAD_ACQUIRE(store->closed))
		replace_windows(store, stop_giving(store),
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}
