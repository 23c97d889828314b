#include "writer/chunk_writer.h"

#include "base/hit_path.h"

#define FIRST_CHUNK_BYTES 1024U
#define LARGEST_CHUNK_BYTES (256U << 10)

bool writer_take_chunk(struct chunk_writer *writer, struct writer_target target, size_t room)
{
	const uint32_t step =
		writer->chunk == NULL
			? FIRST_CHUNK_BYTES
			: MIN_OF(2 * (PROFILE_CHUNK_HEAD + writer->room), LARGEST_CHUNK_BYTES);
	const size_t least = ROUND_UP(PROFILE_CHUNK_HEAD + room, PROFILE_UNIT);
	profile_ref ref;

	if (least > PROFILE_WINDOW)
		return false;
	const uint32_t size = MAX_OF(step, (uint32_t)least);
	struct profile_chunk *chunk =
		store_take_chunk(target.store, target.type, size, target.thread, &ref);

	/* So that a full profile is next asked for the smallest chunk. */
	writer->chunk = NULL;
	if (chunk == NULL)
		return false;
	SIGNAL_FENCE();
	writer->chunk_ref = ref;
	writer->room = size - PROFILE_CHUNK_HEAD;
	SIGNAL_FENCE();
	writer->chunk = chunk;
	return true;
}
