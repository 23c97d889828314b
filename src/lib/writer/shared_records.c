#include "writer/shared_records.h"

#include "os/syscall.h"
#include "os/vm.h"
#include "writer/chunk_writer.h"
#include "writer/run_clock.h"

#include "base/hit_path.h"

#define SHARED_WRITERS 4

/* A hit must not wait: when all are taken, an item gets a chunk of its own. */
struct shared_writer {
	bool taken;
	struct chunk_writer writer;
};

/* A forked child finds this zeroed. */
struct own_process {
	profile_ref record;
	struct shared_writer records[SHARED_WRITERS];
	struct shared_writer sites[SHARED_WRITERS];
};

struct item {
	const void *fields;
	size_t given; /* the rest of `size` stays zero */
	size_t size;
	const char *const *texts;
};

struct store *record_store;
static struct own_process *own;
static char process_name[256];
static char command_line[4096];

static size_t text_size(const char *text)
{
	size_t length = 0;

	while (text[length] != '\0')
		length++;
	return length + 1;
}

static profile_ref write_item(struct chunk_writer *writer, struct writer_target target,
			      enum profile_record_type type, struct item item)
{
	size_t size = item.size;

	for (size_t i = 0; item.texts != NULL && item.texts[i] != NULL; i++)
		size += text_size(item.texts[i]);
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
		__builtin_memcpy(place, item.texts[i], text_size(item.texts[i]));
		place += text_size(item.texts[i]);
	}
	writer_publish(room, size);
	return room.ref;
}

static profile_ref append(enum profile_chunk_type chunk, enum profile_record_type type,
			  struct item item)
{
	const struct writer_target target = {.store = LOAD_ACQUIRE(record_store), .type = chunk};
	struct chunk_writer spare = {0};

	if (target.store == NULL)
		return 0;
	struct shared_writer *shared = chunk == PROFILE_CHUNK_SITES ? own->sites : own->records;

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

profile_ref record_add_padded(enum profile_record_type type, const void *fields, size_t given,
			      size_t size, const char *const *texts)
{
	const profile_ref ref =
		append(PROFILE_CHUNK_RECORDS, type, (struct item){fields, given, size, texts});

	if (ref == 0)
		record_loss(PROFILE_LOST_RECORD, 1);
	return ref;
}

profile_ref record_add(enum profile_record_type type, const void *fields, size_t size,
		       const char *const *texts)
{
	return record_add_padded(type, fields, size, size, texts);
}

profile_ref record_add_site(const struct profile_site *site)
{
	return append(PROFILE_CHUNK_SITES, 0,
		      (struct item){site, sizeof(*site), sizeof(*site), NULL});
}

static profile_ref add_process(bool forked)
{
	run_clock_calibrate(record_store->header);

	const struct profile_process process = {
		.pid = (uint32_t)SYS(getpid),
		.parent_pid = (uint32_t)SYS(getppid),
		.start_ns = record_now_ns(),
		.word_bytes = WORD_BYTES,
		.forked = forked,
	};
	const profile_ref ref = record_add(PROFILE_RECORD_PROCESS, &process, sizeof(process),
					   (const char *[]){process_name, command_line, NULL});

	if (ref != 0 && !COMPARE_AND_SWAP(own->record, 0, ref)) {
		/* Another thread was first. Nothing would ever end this record. */
		struct profile_process *spare = store_item(record_store, ref);

		spare->end_ns = spare->start_ns;
		spare->state = PROFILE_PROCESS_ENDED;
	}
	return LOAD_ACQUIRE(own->record);
}

profile_ref record_process(void)
{
	if (LOAD_ACQUIRE(record_store) == NULL)
		return 0;
	return LOAD_ACQUIRE(own->record) != 0 ? own->record : add_process(true);
}

/* Copied now, since programs write over their arguments. */
static void keep_command(char *const *argv)
{
	size_t name_length = 0;
	size_t length = 0;

	for (size_t i = 0; argv != NULL && argv[i] != NULL; i++) {
		if (i > 0 && length + 1 < sizeof(command_line))
			command_line[length++] = ' ';
		for (const char *at = argv[i]; *at && length + 1 < sizeof(command_line); at++) {
			command_line[length++] = *at;
			if (i == 0 && *at == '/')
				name_length = 0;
			else if (i == 0 && name_length + 1 < sizeof(process_name))
				process_name[name_length++] = *at;
		}
	}
	process_name[name_length] = '\0';
	command_line[length] = '\0';
}

bool record_begin(struct store *store, char *const *argv)
{
	if (own == NULL)
		own = vm_map_wiped_on_fork(sizeof(*own));
	if (own == NULL)
		return false;
	*own = (struct own_process){0};
	keep_command(argv);
	STORE_RELEASE(record_store, store);
	if (add_process(false) != 0)
		return true;
	STORE_RELEASE(record_store, NULL);
	return false;
}

void record_note(enum profile_note_kind kind, const char *message)
{
	const struct profile_note note = {.kind = kind};

	(void)record_add(PROFILE_RECORD_NOTE, &note, sizeof(note), (const char *[]){message, NULL});
}

void record_loss(enum profile_loss loss, uint64_t count)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (store != NULL)
		FETCH_ADD(store->header->lost[loss], count);
}

uint64_t record_now_ns(void)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (store == NULL)
		return sys_clock_ns(CLOCK_MONOTONIC);
	store_check(store);

	const uint64_t now = run_clock_ns(store->header);

	STORE_RELEASE(store->header->latest_ns, now);
	return now;
}
