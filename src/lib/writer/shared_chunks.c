#include "writer/shared_chunks.h"

#include "os/vm.h"
#include "writer/chunk_writer.h"

#include "base/hit_path.h"

#define SHARED_WRITERS 4

/* A hit must not wait: when all are taken, an item gets a chunk of its own. */
struct shared_writer {
	bool taken;
	struct chunk_writer writer;
};

/* A forked child finds this zeroed. */
static struct shared_writers {
	struct shared_writer records[SHARED_WRITERS];
	struct shared_writer sites[SHARED_WRITERS];
	struct shared_writer index[SHARED_WRITERS];
} * own;

struct store *record_store;

bool shared_chunks_init(void)
{
	if (own == NULL)
		own = vm_map_wiped_on_fork(sizeof(*own));
	if (own != NULL)
		*own = (struct shared_writers){0};
	return own != NULL;
}

size_t shared_text_size(const char *text)
{
	size_t length = 0;

	while (text[length] != '\0')
		length++;
	return length + 1;
}

static profile_ref write_item(struct chunk_writer *writer, struct writer_target target,
			      enum profile_record_type type, struct shared_item item)
{
	size_t size = item.size;

	for (size_t i = 0; item.texts != NULL && item.texts[i] != NULL; i++)
		size += shared_text_size(item.texts[i]);
	size = ROUND_UP(size, PROFILE_REF_BYTES);

	const struct writer_room room = writer_reserve(writer, target, size);
	char *place = room.item;

	if (place == NULL)
		return 0;
	__builtin_memcpy(place, item.fields, item.given);
	if (target.type == PROFILE_CHUNK_RECORDS)
		*(struct profile_record *)place = (struct profile_record){type, (uint32_t)size};
	place += item.size;
	for (size_t i = 0; item.texts != NULL && item.texts[i] != NULL; i++) {
		__builtin_memcpy(place, item.texts[i], shared_text_size(item.texts[i]));
		place += shared_text_size(item.texts[i]);
	}
	writer_publish(room, size);
	return room.ref;
}

profile_ref shared_append(enum profile_chunk_type chunk, enum profile_record_type type,
			  struct shared_item item)
{
	const struct writer_target target = {.store = LOAD_ACQUIRE(record_store), .type = chunk};
	struct chunk_writer spare = {0};

	if (target.store == NULL)
		return 0;
	struct shared_writer *shared = chunk == PROFILE_CHUNK_SITES   ? own->sites
				       : chunk == PROFILE_CHUNK_INDEX ? own->index
								      : own->records;

	for (size_t i = 0; i < SHARED_WRITERS; i++) {
		if (EXCHANGE(shared[i].taken, true))
			continue;
		/* On a copy: if a signal handler forks, the child finds the original wiped, and may
		 * use it. */
		struct chunk_writer writer = shared[i].writer;
		const profile_ref ref = write_item(&writer, target, type, item);

		if (writer.chunk != shared[i].writer.chunk && LOAD_ACQUIRE(shared[i].taken))
			shared[i].writer = writer;
		STORE_RELEASE(shared[i].taken, false);
		return ref;
	}
	return write_item(&spare, target, type, item);
}
