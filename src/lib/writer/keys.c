#include "writer/keys.h"

#include "base/hash.h"
#include "os/vm.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define SLOTS 2048U
#define CUT_MARK "..."

_Static_assert(PROFILE_MAX_KEYS <= SLOTS / 2, "a search must soon meet an empty slot");

struct wanted_key {
	struct profile_key fields;
	const char *text; /* `fields.length` bytes, with no NUL */
	bool is_cut;
};

COLD static profile_ref *map_slots(struct key_table *table)
{
	profile_ref *slots = vm_map(SLOTS * sizeof(*slots));

	if (slots != NULL && !COMPARE_AND_SWAP(table->slots, NULL, slots))
		vm_unmap(slots, SLOTS * sizeof(*slots));
	return LOAD_ACQUIRE(table->slots);
}

/* Reserves a place among the table's keys, and writes the record. 0 if there is no room. */
COLD static profile_ref add_record(struct key_table *table, const struct wanted_key *key)
{
	char text[KEY_MAX_TEXT + sizeof(CUT_MARK)];

	if (FETCH_ADD(table->count, 1) >= PROFILE_MAX_KEYS) {
		FETCH_ADD(table->count, UINT32_MAX);
		return 0;
	}
	__builtin_memcpy(text, key->text, key->fields.length);
	__builtin_memcpy(text + key->fields.length, CUT_MARK, sizeof(CUT_MARK));
	if (!key->is_cut)
		text[key->fields.length] = '\0';
	return record_add(PROFILE_RECORD_KEY, &key->fields, sizeof(key->fields),
			  (const char *[]){text, NULL});
}

ALWAYS_INLINE uint64_t word_at(const char *text)
{
	uint64_t word;

	__builtin_memcpy(&word, text, sizeof(word));
	return word;
}

ALWAYS_INLINE bool is_record_of(const struct profile_key *record, const struct wanted_key *key)
{
	const char *text = (const char *)(record + 1);
	size_t i = 0;

	if (record->number != key->fields.number || record->length != key->fields.length)
		return false;
	for (; i + sizeof(uint64_t) <= key->fields.length; i += sizeof(uint64_t))
		if (word_at(text + i) != word_at(key->text + i))
			return false;
	for (; i < key->fields.length; i++)
		if (text[i] != key->text[i])
			return false;
	return true;
}

ALWAYS_INLINE profile_ref intern(struct key_table *table, const struct wanted_key *key)
{
	const struct store *store = LOAD_ACQUIRE(record_store);
	const uint64_t number = (uint64_t)key->fields.number;
	profile_ref *slots = LOAD_ACQUIRE(table->slots);
	profile_ref added = 0;

	if (UNLIKELY(store == NULL || (slots == NULL && (slots = map_slots(table)) == NULL)))
		return PROFILE_LABEL_OTHER_KEY;
	for (uint32_t i = hash32_pair((uint32_t)(number >> 32), (uint32_t)number) >> 8;; i++) {
		profile_ref *slot = &slots[i % SLOTS];

		if (UNLIKELY(LOAD_ACQUIRE(*slot) == 0)) {
			if (added == 0 && (LOAD_ACQUIRE(table->count) >= PROFILE_MAX_KEYS ||
					   (added = add_record(table, key)) == 0))
				return PROFILE_LABEL_OTHER_KEY;
			if (COMPARE_AND_SWAP(*slot, 0, added))
				return added;
		}
		if (LIKELY(is_record_of(store_item(store, *slot), key))) {
			/* Another thread added the same key meanwhile. */
			if (UNLIKELY(added != 0))
				FETCH_ADD(table->count, UINT32_MAX);
			return *slot;
		}
	}
}

profile_ref key_of_number(struct key_table *table, enum profile_key_kind kind, int64_t number)
{
	return intern(table, &(struct wanted_key){{.number = number, .kind = kind}, "", false});
}

static uint64_t hash_text(const char *text, size_t length, uint64_t hash)
{
	uint64_t tail = 0;

	for (; length >= sizeof(tail); text += sizeof(tail), length -= sizeof(tail))
		hash = (hash ^ hash >> 32 ^ word_at(text)) * 0x9e3779b97f4a7c15U;
	while (length > 0)
		tail = tail << 8 | (uint8_t)text[--length];
	return hash64_pair(hash, tail);
}

profile_ref key_of_text(struct key_table *table, const char *text, size_t length)
{
	const bool is_cut = length > KEY_MAX_TEXT;
	const size_t kept = MIN_OF(length, KEY_MAX_TEXT);
	const struct profile_key fields = {.number = (int64_t)hash_text(text, kept, is_cut),
					   .kind = PROFILE_KEY_TEXT,
					   .length = (uint32_t)kept};

	return intern(table, &(struct wanted_key){fields, text, is_cut});
}

void key_table_clear(struct key_table *table)
{
	vm_unmap(table->slots, SLOTS * sizeof(*table->slots));
	*table = (struct key_table){0};
}
