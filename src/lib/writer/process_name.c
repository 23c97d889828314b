#include "writer/process_name.h"

#include "format/process_name_format.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define COMM_LENGTH 15

static const char *argument;
static char first_title[sizeof(((struct profile_process_name *)0)->title)];
static char first_comm[COMM_LENGTH + 1];

/* A forked child and a later profile inherit these, and find that `process` is not theirs. */
static const struct store *store;
static profile_ref process, record;

/* `from` may change meanwhile, so each byte is read once. */
static void copy_text(char *to, const char *from, size_t capacity)
{
	char last = ' ';

	for (size_t i = 0; i < capacity; i++)
		to[i] = last = last != '\0' ? from[i] : '\0';
}

/* Whether `text` begins with `start`, as far as `capacity` bytes tell. */
static bool begins_with(const char *text, const char *start, size_t capacity)
{
	for (size_t i = 0; i < capacity && start[i] != '\0'; i++)
		if (text[i] != start[i])
			return false;
	return true;
}

void process_name_watch(const char *first_argument)
{
	record = 0;
	/* A later profile starts from the program's first name too. */
	if (argument != NULL || first_argument == NULL)
		return;
	argument = first_argument;
	copy_text(first_title, argument, sizeof(first_title));
	for (const char *at = argument; *at != '\0'; at++)
		first_argument = *at == '/' ? at + 1 : first_argument;
	copy_text(first_comm, first_argument, COMM_LENGTH);
}

static struct profile_process_name *own_record(bool may_add)
{
	const struct profile_process_name fields = {.process = record_process()};

	if (fields.process == 0)
		return NULL;
	if (record == 0 || process != fields.process || store != record_store) {
		if (!may_add)
			return NULL;
		STORE_RELEASE(record, record_add(PROFILE_RECORD_PROCESS_NAME, &fields,
						 sizeof(fields), (const char *[]){NULL}));
		store = record_store;
		STORE_RELEASE(process, fields.process);
	}
	const profile_ref ref = LOAD_ACQUIRE(record);

	return ref != 0 ? store_item(record_store, ref) : NULL;
}

void process_name_set_comm(const char *comm)
{
	const bool is_first = begins_with(comm, first_comm, COMM_LENGTH) &&
			      begins_with(first_comm, comm, COMM_LENGTH);
	struct profile_process_name *name = own_record(!is_first);

	if (name != NULL)
		copy_text(name->comm, is_first ? "" : comm, COMM_LENGTH);
}

void process_name_check_title(void)
{
	if (argument == NULL)
		return;
	/* dirname(argv[0]) shortens it, and means no title by that. */
	const bool is_first = begins_with(first_title, argument, sizeof(first_title));
	struct profile_process_name *name = own_record(!is_first);

	if (name != NULL)
		copy_text(name->title, is_first ? "" : argument, sizeof(name->title));
}
