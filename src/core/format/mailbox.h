/*
 * How a process asks the launcher for a snapshot, through a struct profile_mailbox in the shared
 * profile. One request is served at a time: its sender claims the mailbox, posts, and waits for the
 * next turn. The launcher's heartbeat shows that it is worth waiting. Makes only system calls.
 */
#pragma once

#include "base/compiler.h"
#include "format/memory_format.h"

/* The launcher beats at least this often while a request waits. */
#define MAILBOX_BEAT_NS ((uint64_t)100000000)

enum mailbox_answer {
	MAILBOX_TAKEN,
	MAILBOX_FAILED, /* the profile says why */
	MAILBOX_CLOSED, /* nobody serves it, or no more */
};

/* The mailbox among the chunks in the first `size` bytes of a profile, or NULL. */
struct profile_mailbox *mailbox_find(struct profile_header *header, size_t size);

enum mailbox_answer mailbox_ask(struct profile_mailbox *mailbox,
				const struct profile_request *request);

/* Returns when the turn is no longer `seen`, after `timeout_ns`, or sooner. */
void mailbox_wait(struct profile_mailbox *mailbox, uint32_t seen, uint64_t timeout_ns);
void mailbox_wake(struct profile_mailbox *mailbox);

/* Ends that turn, unless it has ended. */
void mailbox_answer(struct profile_mailbox *mailbox, uint32_t turn, bool has_failed);
