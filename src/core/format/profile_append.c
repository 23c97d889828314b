#include "format/profile_append.h"

#include <errno.h>
#include <sys/mman.h>

#include "os/guarded_map.h"

/* The header as its writers see it, or NULL with errno set. It turns blank if its page is lost. */
static struct profile_header *map_header(const struct profile_file *file)
{
	struct profile_header copy;

	errno = EINVAL;
	return profile_file_read_header(file, &copy)
		       ? guarded_map(file->fd, sizeof(copy), PROT_READ | PROT_WRITE)
		       : NULL;
}

/*
 * The head goes first, so that no reader takes the items for chunks, and `used` last, so that none
 * sees a part of them. So a writer that is killed at any point leaves at most an empty chunk.
 */
static bool write_chunk(int fd, const struct profile_chunk *chunk, const void *items,
			uint64_t offset)
{
	const struct profile_chunk empty = {.type = chunk->type, .size = chunk->size};

	return profile_write_at(fd, "", 1, offset + chunk->size - 1) &&
	       profile_write_at(fd, &empty, sizeof(empty), offset) &&
	       profile_write_at(fd, items, chunk->used, offset + PROFILE_CHUNK_HEAD) &&
	       profile_write_at(fd, chunk, sizeof(*chunk), offset);
}

/* Leaves only zeros where a chunk was to be: readers would take its items for chunks. */
static void abandon_chunk(int fd, struct profile_header *header, uint64_t offset, uint32_t size)
{
	static const char zeros[PROFILE_UNIT];
	uint64_t done = 0;

	while (done < size && profile_write_at(fd, zeros, sizeof(zeros), offset + done))
		done += sizeof(zeros);
	COMPARE_AND_SWAP(header->cursor, offset + size, offset);
}

bool profile_file_append(const struct profile_file *file, enum profile_chunk_type type,
			 const void *items, size_t size, struct error *err)
{
	if (size > UINT32_MAX - 2 * PROFILE_UNIT)
		return fail(err, "cannot add to %s: %s", file->run.path, errno_text(EFBIG));
	struct profile_header *header = map_header(file);

	if (header == NULL)
		return fail(err, "cannot add to %s: %s", file->run.path, errno_text(errno));
	const struct profile_chunk chunk = {
		.type = type,
		.size = (uint32_t)ROUND_UP(PROFILE_CHUNK_HEAD + size, PROFILE_UNIT),
		.used = (uint32_t)size,
	};
	const uint64_t offset = FETCH_ADD(header->cursor, chunk.size);
	const bool has_place = LOAD_ACQUIRE(header->run_id) == file->run.id;
	const bool written = has_place && write_chunk(file->fd, &chunk, items, offset);

	if (written) {
		profile_raise_file_size(header, offset + chunk.size);
	} else if (!has_place) {
		fail(err, "cannot add to %s: it was emptied, or its disk is full", file->run.path);
	} else {
		fail(err, "cannot add to %s: %s", file->run.path, errno_text(errno));
		abandon_chunk(file->fd, header, offset, chunk.size);
	}
	guarded_unmap(header, sizeof(*header));
	return written;
}

void profile_file_grow(const struct profile_file *file)
{
	struct profile_header copy;

	if (!profile_file_read_header(file, &copy))
		return;
	const uint64_t wanted = MIN_OF(ROUND_DOWN(2 * copy.cursor + PROFILE_AHEAD, PROFILE_WINDOW),
				       ROUND_DOWN(copy.limit, PROFILE_UNIT));
	struct profile_header *header = wanted > copy.file_size ? map_header(file) : NULL;

	if (header == NULL)
		return;
	/* No writer is given the last unit of a window or of the limit. */
	if (wanted > LOAD_ACQUIRE(header->file_size) &&
	    profile_write_at(file->fd, "", 1, wanted - 1))
		profile_raise_file_size(header, wanted);
	guarded_unmap(header, sizeof(*header));
}
