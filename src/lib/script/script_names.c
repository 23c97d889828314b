#include "script/script_names.h"

#include "base/hash.h"
#include "session/session.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define FIRST_SEGMENT_ITEMS 256U
#define SEGMENTS 16
#define CHILDREN 4U

enum kind {
	KIND_FRAME,  /* by the hash of its texts, and its first line */
	KIND_SITE,   /* by frame and line */
	KIND_ACTION, /* by frame, with the rule's kind for a line */
};

struct name_key {
	enum kind kind;
	uint32_t key, line;
};

/* A node of a hash trie, which grows without moving anything. Equal keys lie along one path. */
struct name_entry {
	uint32_t children[CHILDREN];
	struct name_key key;
	uint32_t value; /* a ref, or the number of an action */
};

/* Items numbered from 1, in segments that double in size and are mapped as they are reached. */
struct segmented_array {
	uint32_t count;
	void *segments[SEGMENTS];
};

static struct segmented_array entries, actions;
static uint32_t root_entry;

/* NULL when there is no memory. */
static void *item_at(struct segmented_array *array, uint32_t number, size_t size)
{
	const uint32_t segment = 31 - (uint32_t)__builtin_clz(number / FIRST_SEGMENT_ITEMS + 1);
	const uint32_t items = FIRST_SEGMENT_ITEMS << segment;
	char *memory = segment < SEGMENTS ? script_map_once(&array->segments[segment], items * size)
					  : NULL;

	return memory != NULL ? memory + (number + FIRST_SEGMENT_ITEMS - items) * size : NULL;
}

static struct name_entry *entry_at(uint32_t number)
{
	return item_at(&entries, number, sizeof(struct name_entry));
}

void script_names_forget(void)
{
	STORE_RELEASE(root_entry, 0);
	entries.count = 0;
	actions.count = 0;
}

struct name_search {
	struct name_key key;
	uint32_t hash;  /* rotated at each level */
	uint32_t *link; /* to the entry that comes next */
};

static struct name_search search_for(struct name_key key)
{
	return (struct name_search){
		key, (uint32_t)hash64_pair(key.key, (uint64_t)key.line << 2 | key.kind),
		&root_entry};
}

/* The value of the next entry with the key, or 0. */
static uint32_t next_value(struct name_search *search)
{
	for (uint32_t number; (number = LOAD_ACQUIRE(*search->link)) != 0;) {
		struct name_entry *entry = entry_at(number);

		search->link = &entry->children[search->hash % CHILDREN];
		search->hash = search->hash >> 2 | search->hash << 30;
		if (entry->key.kind == search->key.kind && entry->key.key == search->key.key &&
		    entry->key.line == search->key.line)
			return entry->value;
	}
	return 0;
}

/* Adds an entry where a search ended, if there is memory for it. Returns `value`. */
static uint32_t add(struct name_search *search, uint32_t value)
{
	const uint32_t number = value != 0 ? FETCH_ADD(entries.count, 1) + 1 : 0;
	struct name_entry *entry = number != 0 ? entry_at(number) : NULL;

	if (entry == NULL)
		return value;
	*entry = (struct name_entry){.key = search->key, .value = value};
	while (!COMPARE_AND_SWAP(*search->link, 0, number))
		(void)next_value(search);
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
	struct name_search search = search_for((struct name_key){
		KIND_FRAME, hash_text(hash_text(1, name->text), name->file), name->first_line});
	const struct profile_script_frame frame = {.first_line = name->first_line};
	const struct store *store = LOAD_ACQUIRE(record_store);

	for (profile_ref known; store != NULL && (known = next_value(&search)) != 0;) {
		const char *texts = (const char *)store_item(store, known) + sizeof(frame);

		if (past_equal(past_equal(texts, name->text), name->file) != NULL)
			return known;
	}
	return add(&search, record_add(PROFILE_RECORD_SCRIPT_FRAME, &frame, sizeof(frame),
				       (const char *[]){name->text, name->file, NULL}));
}

profile_ref script_names_site(profile_ref frame, int line, enum profile_site_kind kind)
{
	struct name_search search =
		search_for((struct name_key){KIND_SITE, frame, (uint32_t)MAX_OF(line, 0)});
	const profile_ref known = next_value(&search);

	if (known != 0 || frame == 0)
		return known;
	return add(&search, record_add_site(&(struct profile_site){search.key.line, frame, kind}));
}

static struct action new_action(const struct script_name *name, profile_ref frame,
				enum rule_kind kind)
{
	const bool is_method = kind == RULE_CALLS;
	const struct sampling sampling = action_sampling(kind);
	const struct profile_probe probe = {
		.module = frame,
		.role = is_method              ? PROFILE_ROLE_CALLS
			: kind == RULE_ALLOC   ? PROFILE_ROLE_ALLOC
			: kind == RULE_REALLOC ? PROFILE_ROLE_REALLOC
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
	const profile_ref frame = script_names_frame(name);
	struct name_search search = search_for((struct name_key){KIND_ACTION, frame, kind});
	const uint32_t known = next_value(&search);

	if (frame == 0)
		return NULL;
	const uint32_t number = known != 0 ? known : FETCH_ADD(actions.count, 1) + 1;
	struct action *action = item_at(&actions, number, sizeof(*action));

	if (known != 0 || action == NULL)
		return action;
	*action = new_action(name, frame, kind);
	if (action->record == 0)
		return NULL;
	(void)add(&search, number);
	return action;
}
