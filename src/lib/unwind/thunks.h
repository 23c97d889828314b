/*
 * Return thunks: they let the library see a function return, and unwinders pass through them.
 *
 * Each distinct return address gets a thunk for good, so control flow never depends on a thread's
 * state. The thunks lie in the library's own image, under one FDE that finds the real return
 * address from the pc alone. A thunk is
 *	call *-8(%rsp); call on_return; push real_return_address; ret
 * A stub that enters at its start keeps the CPU's return predictor in step; anything else
 * just stores its return point on the stack. i386 has no red zone, and padding for the first call.
 * Hit path, but for thunks_init.
 */
#pragma once

#include "base/compiler.h"
#include "unwind/thunk_layout.h"

/*
 * libgcc tells frames apart by their CFA, so it needs a thunk's to differ from its callee's;
 * both libunwinds take the CFA for the stack pointer, so they need them equal. The one that is not
 * LLVM's also stores a handler's address over the return address, so frames cannot share a thunk.
 */
enum thunk_dialect {
	THUNKS_FOR_LIBGCC,
	THUNKS_FOR_LLVM_LIBUNWIND,
	THUNKS_FOR_LIBUNWIND,
};

#define THUNK_COUNT (THUNK_BANK_BYTES / THUNK_BYTES)

/* A hash table of thunk numbers by return address. It is never more than half full. */
struct thunk_index {
	uint32_t mask;
	uint32_t buckets[];
};

struct thunks {
	uintptr_t code;      /* of the bank in use; the other one holds the return addresses */
	uintptr_t size;      /* of the part that is mapped so far */
	uintptr_t addresses; /* at the same offsets as their thunks */
	struct thunk_index *by_address;
};

extern HIDDEN struct thunks thunks;

/* `on_return` must preserve every register. Only the first call has any effect. */
bool thunks_init(enum thunk_dialect dialect, void (*on_return)(void));

ALWAYS_INLINE bool thunks_hold(uintptr_t pc)
{
	return pc - thunks.code < thunks.size;
}

ALWAYS_INLINE uintptr_t thunk_return_address(uintptr_t pc)
{
	return *(const uintptr_t *)(thunks.addresses + ROUND_DOWN(pc - thunks.code, THUNK_BYTES));
}

/* A word beside the return address, for the thunks' user. */
ALWAYS_INLINE const void **thunk_note(uintptr_t pc)
{
	return (const void **)(thunks.addresses + ROUND_DOWN(pc - thunks.code, THUNK_BYTES)) + 1;
}

ALWAYS_INLINE uintptr_t thunk_return_point(uintptr_t pc)
{
	return ROUND_DOWN(pc, THUNK_BYTES) + THUNK_RETURN_POINT;
}

static inline size_t thunk_pushed_bytes(uintptr_t pc)
{
	return pc % THUNK_BYTES == THUNK_LAST_BYTE ? WORD_BYTES : 0;
}

/* The return point of the thunk for `return_address`, or 0. `bucket` gets its place in `index`. */
ALWAYS_INLINE uintptr_t thunk_search(struct thunk_index *index, uintptr_t return_address,
				     uint32_t **bucket)
{
	/* Neighbouring calls get neighbouring buckets, which share cache lines. */
	const uint32_t region = (uint32_t)(return_address >> 8) * 0x9e3779b1U >> 8;

	for (uint32_t i = region + (uint32_t)(return_address >> 3) % 32;; i++) {
		*bucket = &index->buckets[i & index->mask];

		const uintptr_t offset = (uintptr_t)LOAD_ACQUIRE(**bucket) * THUNK_BYTES;

		if (UNLIKELY(offset == 0))
			return 0;
		if (LIKELY(*(const uintptr_t *)(thunks.addresses + offset) == return_address))
			return thunks.code + offset + THUNK_RETURN_POINT;
	}
}

ALWAYS_INLINE uintptr_t thunk_known(uintptr_t return_address)
{
	uint32_t *bucket;

	return thunk_search(LOAD_ACQUIRE(thunks.by_address), return_address, &bucket);
}

/* Under THUNKS_FOR_LIBUNWIND thunk_known finds nothing, and this finds the frame's own; or 0. */
uintptr_t thunk_of_frame(const uintptr_t *return_slot);

/* The return point of a new thunk, or 0 when they have run out. */
uintptr_t thunk_make(const uintptr_t *return_slot);
