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

bool writer_take_chunk(struct writer *writer, struct writer_target target, size_t room);

/* Zeroed room for one item, which readers see after writer_publish. NULL if there is none. */
ALWAYS_INLINE void *writer_reserve(struct writer *writer, struct writer_target target, size_t size,
				   profile_ref *ref)
{
	const struct profile_chunk *chunk = writer->chunk;

	if (UNLIKELY(chunk == NULL || PROFILE_CHUNK_HEAD + chunk->used + size > chunk->size) &&
	    !writer_take_chunk(writer, target, size))
		return NULL;
	const uint32_t offset = PROFILE_CHUNK_HEAD + writer->chunk->used;

	*ref = writer->chunk_ref + offset / PROFILE_REF_BYTES;
	return (char *)writer->chunk + offset;
}

static inline void writer_publish(struct writer *writer, size_t size)
{
	PUBLISH(writer->chunk->used, writer->chunk->used + (uint32_t)size);
}
