/*
 * A map in the profile from keys to items, which all processes read and extend without a lock.
 * Short runs do without it. A lost race or a full profile only costs a duplicate item. Hit path.
 */
#pragma once

#include "format/merge_format.h"
#include "writer/shared_chunks.h"

/* Made at the first call. NULL without room. */
struct profile_index_root *index_root(void);

/* 0 if there is none. The item can then be had from store_item. */
profile_ref index_find(struct profile_index_key key);

/* Returns the key's item, which is an earlier one if there was any; 0 without room. */
profile_ref index_add(struct profile_index_key key, profile_ref item);

/* The key of an item of that chunk type, or of a record of that type. `detail` has 16 bits. */
static inline struct profile_index_key
index_key_of_item(enum profile_chunk_type type, uint32_t detail, uint64_t first, uint64_t second)
{
	return (struct profile_index_key){(uint32_t)type | detail << 16,
					  {(uint32_t)first, (uint32_t)(first >> 32),
					   (uint32_t)second, (uint32_t)(second >> 32)}};
}

static inline struct profile_index_key index_key_of_record(enum profile_record_type type,
							   uint64_t first, uint64_t second)
{
	return index_key_of_item(PROFILE_CHUNK_RECORDS, type, first, second);
}

static inline uint64_t index_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* A hash of 128 bits, which stands for the bytes. It starts zeroed. */
struct digest {
	uint64_t first, second;
};

void digest_add(struct digest *digest, const void *bytes, size_t size);

/* `texts` is NULL, or ends with NULL. */
void digest_add_texts(struct digest *digest, const char *const *texts);

/* Whose counters an item has. One thread at a time may write those of one `writer`. */
struct item_owner {
	profile_ref thread;
	uint32_t writer; /* 0 if the thread record is not merged, and so its items are never sought
			  */
};

static inline struct profile_index_key index_key_of_counters(enum profile_chunk_type type,
							     uint32_t detail,
							     struct item_owner owner, uint64_t rest)
{
	return index_key_of_item(type, detail, index_pair(owner.thread, owner.writer), rest);
}
