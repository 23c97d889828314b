/*
 * The profile file as one process sees it: mapped shared, with no descriptor kept.
 * Any thread may take chunks at any time, without a lock.
 */
#pragma once

#include "common/error.h"
#include "common/profile_format.h"

#define STORE_WINDOWS (PROFILE_LARGEST_LIMIT / PROFILE_WINDOW)

struct store {
	struct profile_header *header;
	char *windows[STORE_WINDOWS]; /* mapped as this process first takes a chunk in each */
	uint64_t device, inode;
	char path[4096]; /* absolute */
};

/* Maps the profile of run `run_id` into a zeroed store. Not for the hit path. */
bool store_init(struct store *store, const char *path, uint64_t run_id, struct error *err);

/* Lets go of the file. A thread that is still writing comes to no harm. */
void store_deinit(struct store *store);

/*
 * A published, empty chunk of `size` bytes (a multiple of PROFILE_UNIT) whose disk blocks are
 * reserved, or NULL when there is no room. Safe on the hit path.
 */
struct profile_chunk *store_take_chunk(struct store *store, enum profile_chunk_type type,
				       uint32_t size, profile_ref thread, profile_ref *ref);

/* Where an item of a chunk that this process or an ancestor took is mapped. Hit path. */
static inline void *store_item(const struct store *store, profile_ref ref)
{
	const uint32_t refs_per_window = PROFILE_WINDOW / PROFILE_REF_BYTES;

	return store->windows[ref / refs_per_window] +
	       (size_t)(ref % refs_per_window) * PROFILE_REF_BYTES;
}
