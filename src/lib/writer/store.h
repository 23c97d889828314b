/*
 * The profile file as one process sees it: mapped shared, with no descriptor kept.
 * Any thread may take chunks at any time, without a lock.
 *
 * The file is kept well ahead of its cursor, as a hole, so that a process which can no longer open
 * it (it dropped its privileges, or left the directory tree) goes on recording.
 */
#pragma once

#include "base/error.h"
#include "format/profile_format.h"

#define STORE_WINDOWS (PROFILE_LARGEST_LIMIT / PROFILE_WINDOW)

struct store {
	/* The start of the file, in a small mapping. It is windows[0] too, until that must grow. */
	struct profile_header *header;
	size_t first_view_bytes;
	char *windows[STORE_WINDOWS]; /* mapped as this process first takes a chunk in each */
	uint32_t last_window;         /* no later one is mapped */
	uint64_t run_id, device, inode;
	uint64_t mapped_end;    /* once not 0, the views have been cut off at this offset */
	void *writer_page;      /* see format/writer_count.h; NULL where the flock suffices */
	uint32_t reserved_page; /* the last one whose disk block this process reserved */
	uint32_t growth_tried;  /* 1 + the window in which growing was last tried */
	uint32_t refused_size;  /* after a failure, requests of this size or more... */
	int32_t refusals_left;  /* ...are turned down this often, without a system call */
	bool cannot_populate;   /* the kernel lacks MADV_POPULATE_WRITE */
	bool has_company;       /* another process had written to the file before this one came */
	bool has_faulted;       /* a page of the file was gone */
	bool closed;            /* no more chunks are given out */
	char path[4096];        /* absolute */
};

/* Maps the profile of run `run_id` into a zeroed store. Sets errno. Not for the hit path. */
bool store_init(struct store *store, const char *path, uint64_t run_id, struct error *err);

/* The same for a file that is open already. Without a path, the store cannot grow or trim it. */
bool store_init_from(struct store *store, int fd, uint64_t run_id, struct error *err);

/*
 * Gives up this process's flock, so that the file can be trimmed. The chunks taken so far stay in
 * the file and can be written; no more are given out. For a process that is about to end.
 */
bool store_close(struct store *store);

/* Trims the file, if the store has let go of it and so has every other writer. */
void store_trim(struct store *store);

/* Lets go of the file. A thread that is still writing comes to no harm. */
void store_deinit(struct store *store);

/* After store_deinit, once no thread can be writing any more. */
void store_unmap(struct store *store);

/*
 * A published, empty chunk of `size` bytes (a multiple of PROFILE_UNIT) whose disk blocks are
 * reserved, or NULL when there is no room. Safe on the hit path.
 */
struct profile_chunk *store_take_chunk(struct store *store, enum profile_chunk_type type,
				       uint32_t size, profile_ref thread, profile_ref *ref);

/* Makes the file `ahead` bytes longer than its contents, as far as the limits allow. Hit path. */
void store_grow(struct store *store, uint64_t ahead);

/*
 * Calls `work` with a descriptor of the file, which no other thread sees, and returns its result.
 * False too if the file is no longer at its path. Hit path.
 */
typedef bool store_work(struct store *store, int fd, void *context);
bool store_reopen(struct store *store, store_work *work, void *context);

/* Closes the store, and puts blank memory in the file's place without reading it. Hit path. */
void store_abandon(struct store *store);

/* Whether a SIGBUS at `address` was the store's. If so, the access can be repeated. Hit path. */
bool store_survive_fault(struct store *store, const void *address);

/* Abandons a file that has been overwritten, which gives no fault. Hit path. */
static inline void store_check(struct store *store)
{
	if (UNLIKELY(store->header->run_id != store->run_id))
		store_abandon(store);
}

/* The items of the first chunk of that type, if it is among the file's first few. Hit path. */
void *store_early_items(struct store *store, enum profile_chunk_type type);

/* Where any item of the file is, or NULL if its window cannot be mapped. Hit path. */
void *store_map_item(struct store *store, profile_ref ref);

/* How much of a window is mapped. */
static inline size_t store_window_bytes(const struct store *store, const char *window)
{
	return window == (const char *)store->header ? store->first_view_bytes : PROFILE_WINDOW;
}

/* Where an item of a chunk that this process or an ancestor took is mapped. Hit path. */
static inline void *store_item(const struct store *store, profile_ref ref)
{
	const uint32_t refs_per_window = PROFILE_WINDOW / PROFILE_REF_BYTES;

	return store->windows[ref / refs_per_window] +
	       (size_t)(ref % refs_per_window) * PROFILE_REF_BYTES;
}
