#include "script/script_names.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "os/vm.h"
#include "session/session.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define BUCKETS (1U << 16)
#define ENTRIES (1U << 20)
#define ACTIONS (1U << 17)

enum kind {
	KIND_FRAME,  /* by the hash of its texts, and its first line */
	KIND_SITE,   /* by frame and line */
	KIND_ACTION, /* by frame, with the rule's kind for a line */
};

struct name_entry {
	uint32_t next;
	enum kind kind;
	uint32_t key, line;
	uint32_t value; /* a ref, or the number of an action */
};

struct name_tables {
	uint32_t entry_count, action_count;
	uint32_t buckets[BUCKETS];
	struct name_entry entries[ENTRIES];
	struct action actions[ACTIONS];
};

static struct name_tables *tables;

bool script_names_init(void)
{
	if (tables != NULL)
		SYS(madvise, tables, sizeof(*tables), MADV_DONTNEED);
	else
		tables = vm_map(sizeof(*tables));
	return tables != NULL;
}

static uint32_t *bucket_of(struct name_entry entry)
{
	return &tables->buckets[((entry.key * 31 + entry.line) * 4 + entry.kind) * 0x9e3779b1U >>
				16];
}

/* The next entry with the same keys, after `from` or for NULL the first. */
static const struct name_entry *find(struct name_entry wanted, const struct name_entry *from)
{
	for (uint32_t i = from != NULL ? from->next : LOAD_ACQUIRE(*bucket_of(wanted)); i != 0;
	     i = tables->entries[i].next) {
		const struct name_entry *entry = &tables->entries[i];

		if (entry->kind == wanted.kind && entry->key == wanted.key &&
		    entry->line == wanted.line)
			return entry;
	}
	return NULL;
}

static uint32_t add(struct name_entry entry, uint32_t value)
{
	if (value == 0 || LOAD_ACQUIRE(tables->entry_count) >= ENTRIES)
		return value;
	const uint32_t index = FETCH_ADD(tables->entry_count, 1) + 1;

	entry.value = value;
	while (index < ENTRIES) {
		entry.next = LOAD_ACQUIRE(*bucket_of(entry));
		tables->entries[index] = entry;
		if (COMPARE_AND_SWAP(*bucket_of(entry), entry.next, index))
			break;
	}
	return value;
}

static uint32_t hash_text(uint32_t hash, const char *text)
{
	for (; *text != '\0'; text++)
		hash = (hash ^ (uint8_t)*text) * 16777619U;
	return hash;
}

/* Where the next stored text starts, or NULL if this one is not `text`. */
static const char *past_equal(const char *stored, const char *text)
{
	for (; stored != NULL && *stored == *text; stored++, text++)
		if (*text == '\0')
			return stored + 1;
	return NULL;
}

profile_ref script_names_frame(const struct script_name *name)
{
	const struct name_entry key = {.kind = KIND_FRAME,
				       .key = hash_text(hash_text(1, name->text), name->file),
				       .line = name->first_line};
	const struct profile_script_frame frame = {.first_line = name->first_line};
	const struct store *store = LOAD_ACQUIRE(record_store);

	for (const struct name_entry *entry = NULL; store != NULL && (entry = find(key, entry));) {
		const char *texts = (const char *)store_item(store, entry->value) + sizeof(frame);

		if (past_equal(past_equal(texts, name->text), name->file) != NULL)
			return entry->value;
	}
	return add(key, record_add(PROFILE_RECORD_SCRIPT_FRAME, &frame, sizeof(frame),
				   (const char *[]){name->text, name->file, NULL}));
}

profile_ref script_names_site(profile_ref frame, int line)
{
	const struct name_entry key = {
		.kind = KIND_SITE, .key = frame, .line = (uint32_t)MAX_OF(line, 0)};
	const struct name_entry *entry = find(key, NULL);

	if (entry != NULL || key.key == 0)
		return entry != NULL ? entry->value : 0;
	return add(key,
		   record_add_site(&(struct profile_site){key.line, key.key, PROFILE_SITE_SCRIPT}));
}

static struct action new_action(const struct script_name *name, profile_ref frame,
				enum rule_kind kind)
{
	const bool is_method = kind == RULE_CALLS;
	const struct sampling sampling = action_sampling(kind);
	const struct profile_probe probe = {
		.module = frame,
		.role = is_method            ? PROFILE_ROLE_CALLS
			: kind == RULE_ALLOC ? PROFILE_ROLE_ALLOC
					     : PROFILE_ROLE_FREE,
		.flags = PROFILE_PROBE_SCRIPT |
			 (sampling_is_on(sampling) ? PROFILE_PROBE_SAMPLED : 0),
	};
	const char *heap = is_method ? "" : session.heaps[RUNTIME_HEAP].name;

	return (struct action){
		.kind = kind,
		.record = record_add(PROFILE_RECORD_PROBE, &probe, sizeof(probe),
				     (const char *[]){name->text, heap, "", NULL}),
		.index = session_next_action_index(),
		.heap = RUNTIME_HEAP,
		.takes_stack = !session.options->no_stacks,
		.is_timed = is_method && session.is_timed,
		.sampling = sampling,
		.session_number = session.number,
	};
}

const struct action *script_names_action(const struct script_name *name, enum rule_kind kind)
{
	const struct name_entry key = {
		.kind = KIND_ACTION, .key = script_names_frame(name), .line = kind};
	const struct name_entry *entry = find(key, NULL);

	if (entry != NULL)
		return &tables->actions[entry->value];
	if (key.key == 0 || LOAD_ACQUIRE(tables->action_count) >= ACTIONS)
		return NULL;
	const uint32_t number = FETCH_ADD(tables->action_count, 1) + 1;

	if (number >= ACTIONS)
		return NULL;
	tables->actions[number] = new_action(name, key.key, kind);
	return tables->actions[number].record != 0 ? &tables->actions[add(key, number)] : NULL;
}
