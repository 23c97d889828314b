#include "format/mailbox.h"

#include <limits.h>
#include <linux/futex.h>

#include "os/syscall.h"

#define SECOND_NS 1000000000U
/* Counted in waits and not by the clock, since Ctrl-Z stops the launcher together with us. */
#define MOST_SILENT_WAITS 20
/* The launcher adds its chunks before any process adds one. */
#define CHUNKS_SEARCHED 4

struct profile_mailbox *mailbox_find(struct profile_header *header, size_t size)
{
	const uint64_t end = MIN_OF(LOAD_ACQUIRE(header->cursor), size);
	uint64_t offset = header->first_chunk;

	for (size_t i = 0; i < CHUNKS_SEARCHED && offset + PROFILE_UNIT <= end; i++) {
		struct profile_chunk *chunk = (struct profile_chunk *)((char *)header + offset);

		if (LOAD_ACQUIRE(chunk->type) == PROFILE_CHUNK_MAILBOX)
			return (struct profile_mailbox *)((char *)chunk + PROFILE_CHUNK_HEAD);
		offset += ROUND_DOWN(chunk->size, PROFILE_UNIT);
	}
	return NULL;
}

void mailbox_wait(struct profile_mailbox *mailbox, uint32_t seen, uint64_t timeout_ns)
{
	const uint32_t ns = (uint32_t)MIN_OF(timeout_ns, SECOND_NS - 1);
	/* The system call's own timespec, whatever the width of libc's time_t. */
	const long timeout[2] = {0, (long)ns};

	SYS(futex, &mailbox->turn, FUTEX_WAIT, seen, timeout);
}

void mailbox_wake(struct profile_mailbox *mailbox)
{
	SYS(futex, &mailbox->turn, FUTEX_WAKE, INT_MAX);
}

/* Waits for the turn to move on from `seen`. False if the launcher has gone. */
static bool await_change(struct profile_mailbox *mailbox, uint32_t seen)
{
	for (int silent = 0; LOAD_ACQUIRE(mailbox->turn) == seen;) {
		const uint32_t beat = LOAD_ACQUIRE(mailbox->heartbeat);

		if (!LOAD_ACQUIRE(mailbox->is_open))
			return false;
		mailbox_wait(mailbox, seen, MAILBOX_BEAT_NS);
		silent = LOAD_ACQUIRE(mailbox->heartbeat) == beat ? silent + 1 : 0;
		/* So that no other process waits as long. The next beat opens it again. */
		if (silent == MOST_SILENT_WAITS)
			STORE_RELEASE(mailbox->is_open, 0);
	}
	return true;
}

enum mailbox_answer mailbox_ask(struct profile_mailbox *mailbox,
				const struct profile_request *request)
{
	while (mailbox != NULL && LOAD_ACQUIRE(mailbox->is_open)) {
		const uint32_t turn = LOAD_ACQUIRE(mailbox->turn);
		const uint32_t claimed = turn + PROFILE_MAILBOX_CLAIMED;
		const uint32_t posted = turn + PROFILE_MAILBOX_POSTED;

		if (turn % PROFILE_MAILBOX_PHASES != PROFILE_MAILBOX_FREE) {
			(void)await_change(mailbox, turn);
			continue;
		}
		if (!COMPARE_AND_SWAP(mailbox->turn, turn, claimed))
			continue;
		mailbox->request = *request;
		if (!COMPARE_AND_SWAP(mailbox->turn, claimed, posted))
			continue;
		mailbox_wake(mailbox);
		if (!await_change(mailbox, posted)) {
			mailbox_answer(mailbox, posted, true);
			break;
		}
		return LOAD_ACQUIRE(mailbox->failed_turn) == posted ? MAILBOX_FAILED
								    : MAILBOX_TAKEN;
	}
	return MAILBOX_CLOSED;
}

void mailbox_answer(struct profile_mailbox *mailbox, uint32_t turn, bool has_failed)
{
	if (has_failed && LOAD_ACQUIRE(mailbox->turn) == turn)
		STORE_RELEASE(mailbox->failed_turn, turn);
	if (COMPARE_AND_SWAP(mailbox->turn, turn,
			     ROUND_DOWN(turn, PROFILE_MAILBOX_PHASES) + PROFILE_MAILBOX_PHASES))
		mailbox_wake(mailbox);
}
