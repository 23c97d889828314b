/*
 * The profile that this process writes to, and the records in it that belong to no one thread.
 * Safe on the hit path, in any thread. A forked child gets a process record of its own, and chunks
 * of its own, at its first use of anything here.
 */
#pragma once

#include "writer/shared_chunks.h"

/* Makes `store` the profile, and writes this process's record. `argv` must stay valid. */
bool record_begin(struct store *store, char *const *argv);

/* This process's record, or 0 if there was no room for it. */
profile_ref record_process(void);

/* Call it in the child of a fork. */
void record_after_fork(void);

/* Whether processes before or after this one share its record: see merged_process.h. */
bool record_is_merged(void);

/* Call it when a module is unloaded. From then on, equal records and sites are written once. */
void record_expect_reload(void);

/*
 * Appends a record: `fields` is its struct of `size` bytes, whose head is filled in here, and
 * `texts` ends with NULL. Returns 0, and counts the loss, when there is no room.
 */
profile_ref record_add(enum profile_record_type type, const void *fields, size_t size,
		       const char *const *texts);

/* The same for a large struct, of which only the first `given` bytes are not zero. */
profile_ref record_add_padded(enum profile_record_type type, const void *fields, size_t given,
			      size_t size, const char *const *texts);

/* Returns 0 when there is no room. */
profile_ref record_add_site(const struct profile_site *site);

void record_note(enum profile_note_kind kind, const char *message);

void record_loss(enum profile_loss loss, uint64_t count);

/* Moves the header's `latest_ns` on, and returns the time. */
uint64_t record_now_ns(void);
