/* Appends items that belong to no one thread. Safe on the hit path, in any thread. */
#pragma once

#include "writer/store.h"

/* NULL while there is no profile. */
extern HIDDEN struct store *record_store;

struct shared_item {
	const void *fields;
	size_t given; /* the rest of `size` stays zero */
	size_t size;
	const char *const *texts; /* NULL, or a list that ends with NULL */
};

/* Forgets the chunks of an earlier profile. False without memory. */
bool shared_chunks_init(void);

/* `type` is for PROFILE_CHUNK_RECORDS. Returns 0 when there is no room. */
profile_ref shared_append(enum profile_chunk_type chunk, enum profile_record_type type,
			  struct shared_item item);

/* With its NUL. */
size_t shared_text_size(const char *text);
