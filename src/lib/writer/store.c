#include "writer/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "format/gap_format.h"
#include "format/profile_file.h"
#include "os/file_status.h"
#include "os/private_descriptors.h"
#include "os/vm.h"

#include "base/hit_path.h"

/* Nobody gets the last unit of a window or of the file: growing writes a byte there. */
#define WINDOW_ROOM (PROFILE_WINDOW - PROFILE_UNIT)
#define REFUSALS_AFTER_FAILURE 256
#define EARLY_CHUNKS 8
#define MAX_ITEM_BYTES (64U << 10)

struct reopening {
	struct store *store;
	store_work *work;
	void *context;
	bool result;
};

static void reopen(void *opaque)
{
	struct reopening *job = opaque;
	const long fd = SYS(openat, AT_FDCWD, job->store->path,
			    O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_LARGEFILE);
	struct stat64 status = {0};
	uint64_t run_id = 0;

	if (sys_failed(fd))
		return;
	SYS(pread64, fd, &run_id, sizeof(run_id), offsetof(struct profile_header, run_id));
	job->result = run_id == job->store->run_id && descriptor_status((int)fd, &status) &&
		      status.st_dev == job->store->device && status.st_ino == job->store->inode &&
		      job->work(job->store, (int)fd, job->context);
	SYS(close, fd);
}

bool store_reopen(struct store *store, store_work *work, void *context)
{
	struct reopening job = {store, work, context, false};

	/* Asked first, since a threaded process makes a thread for the rest. */
	return SYS(faccessat, AT_FDCWD, store->path, F_OK) != -ENOENT &&
	       with_private_descriptors(reopen, &job) && job.result;
}

static void blank(char *start, size_t size)
{
	vm_mmap(start, size, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void store_abandon(struct store *store)
{
	if (EXCHANGE(store->closed, true))
		return;
	blank((char *)store->header, store->first_view_bytes);
	for (size_t i = 0; i <= LOAD_ACQUIRE(store->last_window); i++) {
		char *window = LOAD_ACQUIRE(store->windows[i]);

		if (window != NULL && window != (char *)store->header)
			blank(window, PROFILE_WINDOW);
	}
}

static bool holds(const struct store *store, const char *address)
{
	for (size_t i = 0; i <= LOAD_ACQUIRE(store->last_window); i++) {
		const char *window = LOAD_ACQUIRE(store->windows[i]);

		if (window != NULL &&
		    (uintptr_t)address - (uintptr_t)window < store_window_bytes(store, window))
			return true;
	}
	return (uintptr_t)address - (uintptr_t)store->header < store->first_view_bytes;
}

static bool write_abandoned_flag(struct store *store, int fd, void *unused)
{
	(void)store;
	(void)unused;
	return profile_write_abandoned_flag(fd);
}

static void mark_abandoned(struct store *store)
{
	if (SYS(madvise, store->header, PAGE_BYTES, MADV_POPULATE_WRITE) != 0)
		(void)store_reopen(store, write_abandoned_flag, NULL);
	else if (store->header->run_id == store->run_id)
		__atomic_fetch_or(&store->header->flags, PROFILE_ABANDONED, __ATOMIC_SEQ_CST);
}

bool store_survive_fault(struct store *store, const void *address)
{
	if (!holds(store, address))
		return false;
	store->has_faulted = true;
	mark_abandoned(store);
	store_abandon(store);
	/* For a store that was closed already. */
	blank((char *)ROUND_DOWN((uintptr_t)address, PAGE_BYTES), PAGE_BYTES);
	return true;
}

/* Unlike ftruncate, this cannot shrink a file that another writer has grown meanwhile. */
static bool write_last_byte(int fd, uint64_t size)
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

static bool grow_to(struct store *store, int fd, void *context)
{
	const uint64_t wanted = *(const uint64_t *)context;
	struct stat64 status = {0};

	(void)store;
	return descriptor_status(fd, &status) &&
	       ((uint64_t)status.st_size >= wanted || write_last_byte(fd, wanted));
}

void store_grow(struct store *store, uint64_t ahead)
{
	uint64_t wanted =
		MIN_OF(ROUND_UP(LOAD_ACQUIRE(store->header->cursor) + ahead, PROFILE_WINDOW),
		       largest_size(store));

	if (wanted > LOAD_ACQUIRE(store->header->file_size) &&
	    store_reopen(store, grow_to, &wanted))
		profile_raise_file_size(store->header, wanted);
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
static char *map_window_past(char *page, size_t distance)
{
	const long copy = SYS(mremap, page, 0, distance + PROFILE_WINDOW, MREMAP_MAYMOVE);

	if (sys_failed(copy))
		return NULL;
	if (distance != 0)
		vm_unmap((void *)copy, distance);
	return (char *)copy + distance;
}

static char *map_next_window(const struct store *store, char *window)
{
	const size_t last_page = store_window_bytes(store, window) - PAGE_BYTES;

	return map_window_past(window + last_page, PROFILE_WINDOW - last_page);
}

/* Steps there from the nearest window below, which takes two windows of address space at most. */
static char *map_from_neighbour(struct store *store, size_t index)
{
	if (index == 0)
		return map_window_past((char *)store->header, 0);
	size_t known = index - 1;

	while (LOAD_ACQUIRE(store->windows[known]) == NULL)
		known--;
	char *window = map_next_window(store, LOAD_ACQUIRE(store->windows[known]));

	for (size_t at = known + 1; at < index && window != NULL; at++) {
		char *passed = window;

		window = map_next_window(store, passed);
		vm_unmap(passed, PROFILE_WINDOW);
	}
	return window;
}

struct window_request {
	size_t index;
	char *window;
};

/* For where a sandbox forbids mremap. */
static bool map_from_file(struct store *store, int fd, void *context)
{
	struct window_request *request = context;

	(void)store;
	request->window = vm_mmap(NULL, PROFILE_WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				  (uint64_t)request->index * PROFILE_WINDOW);
	return request->window != NULL;
}

/* The window of the bytes before `end`. The first view stays mapped when a window replaces it. */
static char *window_before(struct store *store, uint64_t end)
{
	struct window_request request = {(size_t)((end - 1) / PROFILE_WINDOW), NULL};
	char **place = &store->windows[request.index];
	char *const old = LOAD_ACQUIRE(*place);

	if (old != NULL && (end - 1) % PROFILE_WINDOW < store_window_bytes(store, old))
		return old;
	request.window = map_from_neighbour(store, request.index);
	if (request.window == NULL && !store_reopen(store, map_from_file, &request))
		return NULL;
	for (uint32_t last; (last = LOAD_ACQUIRE(store->last_window)) < request.index;)
		(void)COMPARE_AND_SWAP(store->last_window, last, (uint32_t)request.index);
	if (!COMPARE_AND_SWAP(*place, old, request.window))
		vm_unmap(request.window, PROFILE_WINDOW);
	return LOAD_ACQUIRE(*place);
}

void *store_map_item(struct store *store, profile_ref ref)
{
	const uint64_t offset = (uint64_t)ref * PROFILE_REF_BYTES;
	/* An item near the first view's end may reach past it. */
	const uint64_t end = MIN_OF(offset + MAX_ITEM_BYTES, ROUND_UP(offset + 1, PROFILE_WINDOW));

	if (offset >= MIN_OF(LOAD_ACQUIRE(store->header->cursor), PROFILE_LARGEST_LIMIT) ||
	    LOAD_ACQUIRE(store->closed) || window_before(store, end) == NULL)
		return NULL;
	return store_item(store, ref);
}

void *store_early_items(struct store *store, enum profile_chunk_type type)
{
	const uint64_t end = MIN_OF(LOAD_ACQUIRE(store->header->cursor),
				    store->first_view_bytes - MAX_ITEM_BYTES);
	uint64_t offset = store->header->first_chunk;

	for (int i = 0; i < EARLY_CHUNKS && offset < end && !LOAD_ACQUIRE(store->closed); i++) {
		struct profile_chunk *chunk = (void *)((char *)store->header + offset);

		if (LOAD_ACQUIRE(chunk->type) == type)
			return (char *)chunk + PROFILE_CHUNK_HEAD;
		offset += MAX_OF(chunk->size, PROFILE_UNIT);
	}
	return NULL;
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
	char *window = LOAD_ACQUIRE(store->closed) ? NULL : window_before(store, offset + size);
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
	store_check(store);
	if (size > WINDOW_ROOM || LOAD_ACQUIRE(store->closed) || refused_lately(store, size) ||
	    (type != PROFILE_CHUNK_RECORDS && profile_enters_reserve(store->header, size)))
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
