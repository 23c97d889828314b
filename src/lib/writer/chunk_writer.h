/*
 * Appends items of one type to the profile, in chunks that grow as they are used. One thread at a
 * time; a zeroed writer is ready. It stays usable if a call is left by longjmp. Hit path.
 */
#pragma once

#include "writer/store.h"

struct chunk_writer {
	struct profile_chunk *chunk;
	profile_ref chunk_ref;
	uint32_t room; /* for items. The chunk has it too, but someone may overwrite the file */
};

struct writer_target {
	struct store *store;
	enum profile_chunk_type type;
	profile_ref thread;
};

bool writer_take_chunk(struct chunk_writer *writer, struct writer_target target, size_t room);

struct writer_room {
	void *item; /* zeroed; NULL if there is no room */
	profile_ref ref;
	struct profile_chunk *chunk;
	uint32_t used_before;
};

/* Readers see the item after writer_publish. */
ALWAYS_INLINE struct writer_room writer_reserve(struct chunk_writer *writer,
						struct writer_target target, size_t size)
{
	struct profile_chunk *chunk = writer->chunk;
	uint32_t used = chunk != NULL ? LOAD_ACQUIRE(chunk->used) : 0;

	if (UNLIKELY(chunk == NULL || (uint64_t)used + size > writer->room)) {
		if (!writer_take_chunk(writer, target, size))
			return (struct writer_room){0};
		chunk = writer->chunk;
		used = 0;
	}
	const uint32_t offset = PROFILE_CHUNK_HEAD + used;

	return (struct writer_room){(char *)chunk + offset,
				    writer->chunk_ref + offset / PROFILE_REF_BYTES, chunk, used};
}

ALWAYS_INLINE void writer_publish(struct writer_room room, size_t size)
{
	/* If a signal handler has forked since, two processes write this item. It counts once. */
	if (LIKELY(LOAD_ACQUIRE(room.chunk->used) == room.used_before))
		STORE_RELEASE(room.chunk->used, room.used_before + (uint32_t)size);
}
