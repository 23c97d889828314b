#include "writer/shared_records.h"

#include "os/syscall.h"
#include "os/vm.h"
#include "writer/merged_process.h"
#include "writer/run_clock.h"

#include "base/hit_path.h"

/* An exec that begins before processes merge may end after it. */
#define EXECS_LISTED_FROM (PROFILE_PROCESSES_KEPT / 4)

/* A forked child finds this zeroed. */
static struct own_process {
	profile_ref record;
	uint32_t pid; /* or 0. A child of vfork may make the first record, and has another */
	bool is_merged;
} * own;

static bool has_unloaded;
static char process_name[256];
static char command_line[4096];

static uint32_t process_count(void)
{
	const struct store *store = LOAD_ACQUIRE(record_store);

	return store != NULL ? LOAD_ACQUIRE(store->header->process_count) : 0;
}

/* Whether items are likely to repeat earlier ones, so that it pays to look for those. */
static bool expects_repeats(void)
{
	return has_unloaded || process_count() > PROFILE_PROCESSES_KEPT;
}

/* Where the fields begin that say which record of its type this is; 0 if each is its own. */
static size_t identity_offset(enum profile_record_type type, struct shared_item item)
{
	switch (type) {
	case PROFILE_RECORD_MODULE:
		return offsetof(struct profile_module, file_size);
	case PROFILE_RECORD_SCRIPT_FRAME:
		/* Without a line, the short names of two methods may be all that there is yet. */
		return ((const struct profile_script_frame *)item.fields)->first_line != 0
			       ? sizeof(struct profile_record)
			       : 0;
	case PROFILE_RECORD_PROBE:
	case PROFILE_RECORD_NOTE:
	case PROFILE_RECORD_KEY:
	case PROFILE_RECORD_PROCESS_NAME:
		return sizeof(struct profile_record);
	default:
		return 0;
	}
}

static profile_ref find_or_append(struct profile_index_key key, enum profile_chunk_type chunk,
				  enum profile_record_type type, struct shared_item item)
{
	profile_ref ref = index_find(key);

	if (ref == 0)
		(void)index_add(key, ref = shared_append(chunk, type, item));
	return ref;
}

/* For a record without texts that each process has one of: a merged process overwrites the last
 * one's. */
static profile_ref replace_own(enum profile_record_type type, struct shared_item item)
{
	const size_t head = sizeof(struct profile_record);
	const profile_ref ref = find_or_append(index_key_of_record(type, own->record, 0),
					       PROFILE_CHUNK_RECORDS, type, item);

	if (ref != 0)
		__builtin_memcpy((char *)store_item(record_store, ref) + head,
				 (const char *)item.fields + head, item.given - head);
	return ref;
}

static profile_ref add_record(enum profile_record_type type, struct shared_item item)
{
	const size_t from = expects_repeats() ? identity_offset(type, item) : 0;
	struct digest digest = {0};

	if (type == PROFILE_RECORD_EXEC && process_count() > EXECS_LISTED_FROM)
		return merged_exec_add(item);
	if (type == PROFILE_RECORD_DIRECTORY && record_is_merged())
		return replace_own(type, item);
	if (from == 0)
		return shared_append(PROFILE_CHUNK_RECORDS, type, item);
	digest_add(&digest, (const char *)item.fields + from, item.given - from);
	digest_add_texts(&digest, item.texts);
	return find_or_append(index_key_of_record(type, digest.first, digest.second),
			      PROFILE_CHUNK_RECORDS, type, item);
}

profile_ref record_add_padded(enum profile_record_type type, const void *fields, size_t given,
			      size_t size, const char *const *texts)
{
	const profile_ref ref = add_record(type, (struct shared_item){fields, given, size, texts});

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
	const struct shared_item item = {site, sizeof(*site), sizeof(*site), NULL};

	/* An address in generated code means something else in each process. */
	if (site->owner == 0 || !expects_repeats())
		return shared_append(PROFILE_CHUNK_SITES, 0, item);
	return find_or_append(index_key_of_item(PROFILE_CHUNK_SITES, 0, site->address,
						index_pair(site->owner, site->kind)),
			      PROFILE_CHUNK_SITES, 0, item);
}

void record_expect_reload(void)
{
	has_unloaded = true;
}

void record_after_fork(void)
{
	if (own != NULL)
		own->pid = (uint32_t)SYS(getpid);
}

bool record_is_merged(void)
{
	return record_process() != 0 && own->is_merged;
}

static profile_ref add_process(bool forked)
{
	run_clock_calibrate(record_store->header);

	const struct profile_process process = {
		.pid = own->pid != 0 ? own->pid : (uint32_t)SYS(getpid),
		.parent_pid = (uint32_t)SYS(getppid),
		.start_ns = record_now_ns(),
		.word_bytes = WORD_BYTES,
		.forked = forked,
	};
	const struct shared_item item = {&process, sizeof(process), sizeof(process),
					 (const char *[]){process_name, command_line, NULL}};
	const uint32_t earlier = FETCH_ADD(record_store->header->process_count, 1);

	if (earlier >= PROFILE_PROCESSES_KEPT)
		own->is_merged = true;
	const profile_ref ref =
		own->is_merged ? merged_process_begin(item)
			       : shared_append(PROFILE_CHUNK_RECORDS, PROFILE_RECORD_PROCESS, item);

	if (ref == 0)
		record_loss(PROFILE_LOST_RECORD, 1);
	else if (!forked && earlier > EXECS_LISTED_FROM)
		merged_exec_succeeded(process.pid);
	if (ref != 0 && !COMPARE_AND_SWAP(own->record, 0, ref)) {
		/* Another thread was first. Nothing would ever end this record. */
		struct profile_process *spare = store_item(record_store, ref);

		spare->end_ns = process.start_ns;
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
	if (own == NULL || !shared_chunks_init())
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
