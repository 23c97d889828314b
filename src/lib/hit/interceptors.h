/*
 * An interceptor is a C function that runs in place of a standard allocator, and calls it. It saves
 * only what the calling convention requires and sees the result without a thunk, so it is several
 * times quicker than alloc_generic.h. It needs the arguments in registers: not on i386. Hit path.
 */
#pragma once

#include "hit/interceptor_list.h"
#include "hit/probe_state.h"
#include "thread/account_mode.h"

/* The allocator's first three arguments, and its probe. It returns to the allocator's caller. */
typedef uintptr_t interceptor(uintptr_t a, uintptr_t b, uintptr_t c,
			      const struct probe_state *state);

/* The signatures that are compiled into an interceptor or an entry of their own. */
enum signature_kind {
	SIGNATURE_MALLOC,    /* size=arg1 */
	SIGNATURE_CALLOC,    /* size=arg1*arg2 */
	SIGNATURE_REALLOC,   /* ptr=arg1 size=arg2 */
	SIGNATURE_FREE,      /* ptr=arg1 */
	SIGNATURE_ANY_ALLOC, /* read from the probe; it takes no pointer */
	SIGNATURE_ANY,
};

ALWAYS_INLINE struct standard_signature signature_of(enum signature_kind kind,
						     const struct probe_state *state)
{
	switch (kind) {
	case SIGNATURE_MALLOC:
		return (struct standard_signature){.size = 1};
	case SIGNATURE_CALLOC:
		return (struct standard_signature){.size = 1, .factor = 2};
	case SIGNATURE_REALLOC:
		return (struct standard_signature){.pointer = 1, .size = 2};
	case SIGNATURE_FREE:
		return (struct standard_signature){.pointer = 1};
	case SIGNATURE_ANY_ALLOC:
		return (struct standard_signature){state->signature.size, state->signature.factor,
						   0, state->signature.result};
	default:
		return state->signature;
	}
}

/* These take any signature in any session. The fast ones pass on to them what they decline. */
interceptor intercept_alloc_slow, intercept_free_slow;

/* Every entry goes here while the session is paused, once a block has been recorded. */
interceptor intercept_paused;

/* Records the block that an allocator gave hit_entry_sampled_*, and returns it to the caller. */
HIDDEN uintptr_t intercept_end_sampled(uintptr_t address, uint64_t size,
				       const struct probe_state *state);

#define DECLARE_INTERCEPTOR(name, signature, mode) interceptor name;
FAST_INTERCEPTORS(DECLARE_INTERCEPTOR)
