/*
 * Appends items of one type to the profile, in chunks that grow as they are used. One thread at a
 * time; a zeroed writer is ready. Abandoning it at any point leaves it usable. Hit path.
 */
#pragma once

#include "record/store.h"

struct writer {
	struct profile_chunk *chunk;
	profile_ref chunk_ref;
};

struct writer_target {
	struct store *store;
	enum profile_chunk_type type;
	profile_ref thread;
};

/* Zeroed room for one item, which readers see after writer_publish. NULL if there is none. */
void *writer_reserve(struct writer *writer, struct writer_target target, size_t size,
		     profile_ref *ref);

static inline void writer_publish(struct writer *writer, size_t size)
{
	PUBLISH(writer->chunk->used, writer->chunk->used + (uint32_t)size);
}
