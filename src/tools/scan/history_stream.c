#include "scan/history_stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "format/profile_append.h"
#include "scan/chunk_walk.h"
#include "util/xalloc.h"

/* Reaches back over a few moments of the most rows. Most rows repeat the moment before. */
#define WINDOW_BITS 17
/* A new chunk adds one part in this many. */
#define GROWTH_DIVISOR 4

static bool add_chunk(struct history_stream *stream, size_t least)
{
	const size_t wanted = MAX_OF(least, stream->head.size / GROWTH_DIVISOR);
	const size_t size =
		ROUND_UP(PROFILE_CHUNK_HEAD + wanted, PROFILE_UNIT) - PROFILE_CHUNK_HEAD;
	AUTO(memory_release) char *zeros = memory_new(1, size);
	AUTO(chunk_walk_deinit) struct chunk_walk walk;
	struct error ignored;

	chunk_walk_init(&walk, stream->file->fd);
	/* It will lie past all that is taken now. */
	walk.offset = walk.header.cursor;
	if (!profile_file_append(stream->file, PROFILE_CHUNK_HISTORY, zeros, size, &ignored) ||
	    !profile_file_read_header(stream->file, &walk.header) ||
	    !chunk_walk_next(&walk, PROFILE_CHUNK_HISTORY))
		return false;
	APPEND(stream->extents, stream->extent_count) =
		(struct history_extent){walk.offset + PROFILE_CHUNK_HEAD, size};
	return true;
}

/* `at` counts through the items of all the history's chunks. */
static bool write_at(struct history_stream *stream, uint64_t at, const void *bytes, size_t size)
{
	for (size_t i = 0, done = 0; done < size; i++) {
		if (i == stream->extent_count && !add_chunk(stream, at + size - done))
			return false;
		const struct history_extent extent = stream->extents[i];
		const size_t part = at < extent.size ? MIN_OF(size - done, extent.size - at) : 0;

		if (part > 0 && pwrite(stream->file->fd, (const char *)bytes + done, part,
				       (off_t)(extent.offset + at)) != (ssize_t)part)
			return false;
		done += part;
		at -= MIN_OF(at, extent.size);
	}
	return true;
}

static bool write_head(struct history_stream *stream)
{
	return write_at(stream, 0, &stream->head, sizeof(stream->head));
}

bool history_stream_add(struct history_stream *stream, uint64_t ns, const struct live_stacks *live)
{
	const size_t size =
		sizeof(struct profile_history_moment) + live->count * sizeof(struct profile_live);
	AUTO(memory_release) struct profile_history_moment *moment = memory_new(1, size);
	AUTO(memory_release) char *packed = memory_new(1, ZSTD_compressBound(size));
	ZSTD_inBuffer in = {moment, size, 0};
	ZSTD_outBuffer out = {packed, ZSTD_compressBound(size), 0};

	*moment = (struct profile_history_moment){.ns = ns, .count = (uint32_t)live->count};
	for (size_t i = 0; i < live->count; i++)
		((struct profile_live *)(moment + 1))[i] = live->stacks[i].live;
	if (stream->compressor == NULL) {
		stream->compressor = memory_checked(ZSTD_createCCtx());
		(void)ZSTD_CCtx_setParameter(stream->compressor, ZSTD_c_compressionLevel, 1);
		(void)ZSTD_CCtx_setParameter(stream->compressor, ZSTD_c_windowLog, WINDOW_BITS);
	}
	if (ZSTD_compressStream2(stream->compressor, &out, &in, ZSTD_e_flush) != 0 ||
	    !write_at(stream, sizeof(stream->head) + stream->head.size, packed, out.pos))
		return false;
	stream->head.size += (uint32_t)out.pos;
	return write_head(stream);
}

void history_stream_restart(struct history_stream *stream)
{
	if (stream->compressor != NULL)
		(void)ZSTD_CCtx_reset(stream->compressor, ZSTD_reset_session_only);
	stream->head = (struct profile_history_head){.restarts = stream->head.restarts + 1};
	if (stream->extent_count > 0)
		(void)write_head(stream);
}

void history_stream_deinit(struct history_stream *stream)
{
	ZSTD_freeCCtx(stream->compressor);
	free(stream->extents);
}
