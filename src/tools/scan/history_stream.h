/* Writes the moments of a history into the profile, compressed: see memory_format.h. */
#pragma once

#include <zstd.h>

#include "format/profile_file.h"
#include "scan/live_stacks.h"

/* The items of one history chunk. */
struct history_extent {
	uint64_t offset, size;
};

/* Zeroed but for `file`, it is empty. */
struct history_stream {
	const struct profile_file *file;
	ZSTD_CCtx *compressor;
	struct history_extent *extents;
	size_t extent_count;
	struct profile_history_head head;
};

/* False if the profile has no room. Only history_stream_restart may follow then. */
bool history_stream_add(struct history_stream *stream, uint64_t ns, const struct live_stacks *live);

/* The next moment replaces all that are there, and takes their room. */
void history_stream_restart(struct history_stream *stream);

void history_stream_deinit(struct history_stream *stream);
