/* The ways from a stub or a thunk into C, and what they call. Hit path. */
#pragma once

#include "hit/probe_state.h"
#include "thread/thread_state.h"

/* For `probe.entry`. All but the wrappers preserve every register and flag. */
HIDDEN void hit_entry_pass(void);
HIDDEN void hit_entry_general(void);
#ifdef __x86_64__
/* For a function whose one action is to count it, without a stack. */
HIDDEN void hit_entry_stackless(void);
HIDDEN void hit_entry_counted(void);
HIDDEN void hit_entry_timed(void);
/* These lead to wrappers.h, for a function with HIT_STANDARD_ABI and one action. */
HIDDEN void hit_entry_alloc(void);
HIDDEN void hit_entry_realloc(void);
HIDDEN void hit_entry_free(void);
HIDDEN void hit_entry_sampled_malloc(void);
HIDDEN void hit_entry_sampled_realloc(void);
HIDDEN void hit_entry_sampled_alloc(void);
HIDDEN void hit_entry_sampled_free(void);
#endif

/* Sets `probe.entry` to suit the actions and hooks. Not for the hit path. */
void entry_choose(struct probe_state *state);

/* What thunks call. */
HIDDEN void hit_entry_return(void);

/* Behaves as a function that does nothing, with `probe` armed on it. */
HIDDEN void hit_call_through(const struct probe *probe);
HIDDEN void hit_do_nothing(void);

ALWAYS_INLINE struct frame_cursor frame_at_entry(const struct registers *at_entry)
{
	return (struct frame_cursor){(const uintptr_t *)at_entry->value[CPU_SP],
				     at_entry->value[CPU_BP]};
}

/* Returns whether it put a thunk in place of the return address. `pc` need not be set. */
bool dispatch_enter(struct registers *at_entry, const struct probe_state *state);
/* The same, for one action that counts calls under their stacks, unsampled, and no hook. */
bool dispatch_counted(struct registers *at_entry, const struct probe_state *state);
bool dispatch_timed(struct registers *at_entry, const struct probe_state *state);
/* Goes on with a hit that began at `ticks`, and unlocks its recorder. */
bool dispatch_entered(const struct registers *at_entry, const struct action *actions,
		      struct thread_state *thread, uint64_t ticks);
void dispatch_trap(struct probe *probe, ucontext_t *context);

/* `slot` is where the function's return address was. */
void dispatch_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned);
void dispatch_any_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned,
			 uint64_t ticks);
