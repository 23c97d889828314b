#include "writer/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "format/profile_file.h"
#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Nobody gets the last unit of a window or of the file: growing writes a byte there. */
#define WINDOW_ROOM (PROFILE_WINDOW - PROFILE_UNIT)
#define REFUSALS_AFTER_FAILURE 256

long store_reopen(const struct store *store, uint64_t *size)
{
	const long fd = SYS(openat, AT_FDCWD, store->path,
			    O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_LARGEFILE);
	struct stat64 status = {0};

	if (sys_failed(fd))
		return fd;
#ifndef SYS_fstatat64
	const long result = SYS(newfstatat, fd, "", &status, AT_EMPTY_PATH);
#else
	const long result = SYS(fstatat64, fd, "", &status, AT_EMPTY_PATH);
#endif
	if (sys_failed(result) || status.st_dev != store->device || status.st_ino != store->inode) {
		SYS(close, fd);
		return sys_failed(result) ? result : -ESTALE;
	}
	*size = (uint64_t)status.st_size;
	return fd;
}

/* Unlike ftruncate, this cannot shrink a file that another writer has grown meanwhile. */
static bool write_last_byte(long fd, uint64_t size)
{
	const uint64_t offset = size - 1;

	/* x86-64 takes the offset whole, and ignores the upper half that follows. */
	return SYS(pwrite64, fd, "", 1, offset, offset >> 32) == 1;
}

/* A write past RLIMIT_FSIZE would kill the program. */
static uint64_t largest_size(const struct store *store)
{
	struct rlimit64 limit = {0, 0};

	SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	return ROUND_DOWN(MIN_OF(store->header->limit, limit.rlim_cur), PROFILE_UNIT);
}

void store_grow(struct store *store, uint64_t ahead)
{
	const uint64_t largest = largest_size(store);
	const uint64_t wanted = MIN_OF(
		ROUND_UP(LOAD_ACQUIRE(store->header->cursor) + ahead, PROFILE_WINDOW), largest);
	uint64_t size = 0;

	if (wanted <= LOAD_ACQUIRE(store->header->file_size))
		return;
	const long fd = store_reopen(store, &size);

	if (sys_failed(fd))
		return;
	if (size >= wanted || write_last_byte(fd, wanted))
		profile_raise_file_size(store->header, wanted);
	SYS(close, fd);
}

/* Whether the file is long enough for a chunk that ends at `end`. */
static bool make_room(struct store *store, uint64_t end)
{
	const uint64_t size = LOAD_ACQUIRE(store->header->file_size);
	const uint32_t attempt = (uint32_t)(end / PROFILE_WINDOW) + 1;
	const bool running_low = end + PROFILE_AHEAD / 2 > size && store->growth_tried != attempt;

	if (running_low || end + PROFILE_UNIT > size) {
		store->growth_tried = attempt;
		store_grow(store, MAX_OF(PROFILE_AHEAD, end / 2));
	}
	return end + PROFILE_UNIT <= LOAD_ACQUIRE(store->header->file_size);
}

/* Moves the cursor past `size` bytes of one window. Returns their offset, or 0. */
static uint64_t claim(struct store *store, uint32_t size)
{
	for (;;) {
		const uint64_t cursor = LOAD_ACQUIRE(store->header->cursor);
		const bool fits = cursor % PROFILE_WINDOW + size <= WINDOW_ROOM;
		const uint64_t offset = fits ? cursor : ROUND_UP(cursor, PROFILE_WINDOW);

		if (offset + size > PROFILE_LARGEST_LIMIT || !make_room(store, offset + size))
			return 0;
		if (COMPARE_AND_SWAP(store->header->cursor, cursor, offset + size))
			return offset;
	}
}

/* With an old size of zero, mremap maps the same file again from the given page on. */
static char *map_next_window(char *window)
{
	const long copy = SYS(mremap, window + PROFILE_WINDOW - PAGE_BYTES, 0,
			      PAGE_BYTES + PROFILE_WINDOW, MREMAP_MAYMOVE);

	if (sys_failed(copy))
		return NULL;
	vm_unmap((void *)copy, PAGE_BYTES);
	return (char *)copy + PAGE_BYTES;
}

/* Steps there from the nearest window below, which takes two windows of address space at most. */
static char *map_from_neighbour(struct store *store, size_t index)
{
	size_t known = index - 1;

	while (LOAD_ACQUIRE(store->windows[known]) == NULL)
		known--;
	char *window = map_next_window(store->windows[known]);

	for (size_t at = known + 1; at < index && window != NULL; at++) {
		char *passed = window;

		window = map_next_window(passed);
		vm_unmap(passed, PROFILE_WINDOW);
	}
	return window;
}

/* For where a sandbox forbids mremap. */
static char *map_from_path(const struct store *store, size_t index)
{
	uint64_t size = 0;
	const long fd = store_reopen(store, &size);

	if (sys_failed(fd))
		return NULL;
	char *window = vm_mmap(NULL, PROFILE_WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd,
			       (uint64_t)index * PROFILE_WINDOW);

	SYS(close, fd);
	return window;
}

static char *window_at(struct store *store, size_t index)
{
	char *window = LOAD_ACQUIRE(store->windows[index]);

	if (window != NULL)
		return window;
	window = map_from_neighbour(store, index);
	if (window == NULL)
		window = map_from_path(store, index);
	if (window != NULL && !COMPARE_AND_SWAP(store->windows[index], NULL, window))
		vm_unmap(window, PROFILE_WINDOW);
	return LOAD_ACQUIRE(store->windows[index]);
}

/* Has the kernel write into each page, since it gets EFAULT where we would get SIGBUS. */
static bool reserve_page_by_page(char *start, const char *end)
{
	for (char *at = start; at < end; at += PAGE_BYTES - (uintptr_t)at % PAGE_BYTES) {
		/* Past the head, so that no reader takes it for a chunk's type. */
		uint64_t *word = (uint64_t *)(at + PROFILE_CHUNK_HEAD);

		if (sys_failed(SYS(rt_sigprocmask, SIG_BLOCK, NULL, word, sizeof(*word))))
			return false;
		*word = 0;
	}
	return true;
}

static bool reserve_blocks(struct store *store, char *start, uint64_t offset, uint32_t size)
{
	const uint32_t first_page = (uint32_t)(offset / PAGE_BYTES);
	const uint32_t last_page = (uint32_t)((offset + size - 1) / PAGE_BYTES);
	const size_t into_page = (size_t)(offset % PAGE_BYTES);

	if (first_page == last_page && first_page == LOAD_ACQUIRE(store->reserved_page))
		return true;
	if (!store->cannot_populate) {
		const long result =
			SYS(madvise, start - into_page, into_page + size, MADV_POPULATE_WRITE);

		if (result == -EFAULT || result == -ENOMEM)
			return false;
		store->cannot_populate = sys_failed(result);
	}
	if (store->cannot_populate && !reserve_page_by_page(start, start + size))
		return false;
	STORE_RELEASE(store->reserved_page, last_page);
	return true;
}

static struct profile_chunk *take(struct store *store, uint32_t size, profile_ref *ref)
{
	const uint64_t offset = claim(store, size);

	if (offset == 0)
		return NULL;
	/* Checked after the claim: whoever closed the store keeps all that lay below the cursor. */
	char *window = LOAD_ACQUIRE(store->closed)
			       ? NULL
			       : window_at(store, (size_t)(offset / PROFILE_WINDOW));
	const size_t within = (size_t)(offset % PROFILE_WINDOW);

	if (window == NULL || !reserve_blocks(store, window + within, offset, size)) {
		COMPARE_AND_SWAP(store->header->cursor, offset + size, offset);
		return NULL;
	}
	*ref = (profile_ref)(offset / PROFILE_REF_BYTES);
	return (struct profile_chunk *)(window + within);
}

/* On a full disk every hit with a new stack asks again. */
static bool refused_lately(struct store *store, uint32_t size)
{
	return LOAD_ACQUIRE(store->refusals_left) > 0 && size >= store->refused_size &&
	       FETCH_ADD(store->refusals_left, -1) > 0;
}

struct profile_chunk *store_take_chunk(struct store *store, enum profile_chunk_type type,
				       uint32_t size, profile_ref thread, profile_ref *ref)
{
	if (size > WINDOW_ROOM || LOAD_ACQUIRE(store->closed) || refused_lately(store, size))
		return NULL;
	struct profile_chunk *chunk = take(store, size, ref);

	if (chunk == NULL) {
		store->refused_size = size;
		STORE_RELEASE(store->refusals_left, REFUSALS_AFTER_FAILURE);
		return NULL;
	}
	chunk->size = size;
	chunk->thread = thread;
	STORE_RELEASE(chunk->type, type);
	return chunk;
}
