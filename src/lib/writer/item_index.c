#include "writer/item_index.h"

#include "base/hash.h"

#include "base/hit_path.h"

/* No honest trie is this deep, but someone may overwrite the file. */
#define MAX_DEPTH 64

_Static_assert(sizeof(struct profile_index_entry) % PROFILE_REF_BYTES == 0, "each has a ref");

struct profile_index_root *index_root(void)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (store == NULL)
		return NULL;
	store_check(store);
	if (LOAD_ACQUIRE(store->header->index) == 0) {
		const uint32_t size =
			ROUND_UP(PROFILE_CHUNK_HEAD + (uint32_t)sizeof(struct profile_index_root),
				 PROFILE_UNIT);
		profile_ref chunk;

		if (store_take_chunk(store, PROFILE_CHUNK_INDEX, size, 0, &chunk) == NULL)
			return NULL;
		(void)COMPARE_AND_SWAP(store->header->index, 0,
				       chunk + PROFILE_CHUNK_HEAD / PROFILE_REF_BYTES);
	}
	return store_map_item(store, LOAD_ACQUIRE(store->header->index));
}

static bool is_same_key(const struct profile_index_key *left, const struct profile_index_key *right)
{
	uint32_t difference = left->kind ^ right->kind;

	for (size_t i = 0; i < COUNT_OF(left->words); i++)
		difference |= left->words[i] ^ right->words[i];
	return difference == 0;
}

/* Adds the key if it is missing and `item` is not 0. */
static profile_ref find_or_add(struct profile_index_key key, profile_ref item)
{
	struct profile_index_root *root = index_root();
	struct store *store = LOAD_ACQUIRE(record_store);
	uint64_t hash = hash64_pair(hash64_pair(key.kind, index_pair(key.words[0], key.words[1])),
				    index_pair(key.words[2], key.words[3]));
	profile_ref added = 0;

	if (root == NULL || store == NULL)
		return 0;
	profile_ref *place = &root->entries[(uint32_t)(hash >> 32) % PROFILE_INDEX_ROOTS];

	for (int depth = 0; depth < MAX_DEPTH; depth++, hash /= PROFILE_INDEX_CHILDREN) {
		if (LOAD_ACQUIRE(*place) == 0) {
			const struct profile_index_entry fields = {.key = key, .item = item};

			if (item != 0 && added == 0)
				added = shared_append(PROFILE_CHUNK_INDEX, 0,
						      (struct shared_item){&fields, sizeof(fields),
									   sizeof(fields), NULL});
			if (added == 0)
				return 0;
			if (COMPARE_AND_SWAP(*place, 0, added))
				return item;
		}
		struct profile_index_entry *entry = store_map_item(store, LOAD_ACQUIRE(*place));

		if (entry == NULL)
			return 0;
		if (is_same_key(&entry->key, &key)) {
			const profile_ref found = LOAD_ACQUIRE(entry->item);

			return store_map_item(store, found) != NULL ? found : 0;
		}
		place = &entry->children[hash % PROFILE_INDEX_CHILDREN];
	}
	return 0;
}

profile_ref index_find(struct profile_index_key key)
{
	return find_or_add(key, 0);
}

profile_ref index_add(struct profile_index_key key, profile_ref item)
{
	return item != 0 ? find_or_add(key, item) : 0;
}

void digest_add(struct digest *digest, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		uint64_t word = 1;

		/* Seven at a time, so that the leading 1 tells how many there were. */
		for (int i = 0; i < 7 && done < size; i++)
			word = word << 8 | ((const uint8_t *)bytes)[done++];
		digest->first = hash64_pair(digest->first, word);
		digest->second = hash64_pair(digest->second + word, digest->first);
	}
}

void digest_add_texts(struct digest *digest, const char *const *texts)
{
	for (size_t i = 0; texts != NULL && texts[i] != NULL; i++)
		digest_add(digest, texts[i], shared_text_size(texts[i]));
}
