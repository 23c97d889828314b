/*
 * The entries: assembly that a probe's stub or a thunk jumps to, and the C functions that it calls.
 * Each probe gets the cheapest one that can carry out its actions. Hit path.
 *
 *	entry                  for                                   goes on in
 *	hit_entry_general      anything                              dispatch_enter
 *	hit_entry_counted      one action: count under a stack       dispatch_counted
 *	hit_entry_timed        one action: count and time            dispatch_timed
 *	hit_entry_clauses      one action: count by if= and key=     dispatch_clauses
 *	hit_entry_stackless    one action: count without a stack     assembly alone
 *	hit_entry_intercept_*  one action, on a standard allocator   interceptors.h
 *	hit_entry_sampled_*    the same under --sample-bytes         mostly assembly alone
 *	hit_entry_pass         a probe without actions or hooks      the function
 *	hit_entry_return       a return through a thunk              dispatch_return
 *
 * All but a standard allocator's keep every register and flag. i386 has the first and the last two.
 */
#pragma once

#include "patch/probe.h"
#include "thread/thread_current.h"

struct probe_state;

typedef void entry_point(void);

HIDDEN void hit_entry_general(void);
HIDDEN void hit_entry_counted(void);
HIDDEN void hit_entry_timed(void);
HIDDEN void hit_entry_clauses(void);
HIDDEN void hit_entry_stackless(void);
HIDDEN void hit_entry_sampled_malloc(void);
HIDDEN void hit_entry_sampled_calloc(void);
HIDDEN void hit_entry_sampled_realloc(void);
HIDDEN void hit_entry_sampled_free(void);
HIDDEN void hit_entry_pass(void);
HIDDEN void hit_entry_return(void);

/* Sets `probe.entry` to suit the actions and hooks. Not for the hit path. */
void entry_choose(struct probe_state *state);

/* The entry that a function gets whose one action times it. */
entry_point *entry_timed(void);

/* For calibration: behaves as hit_do_nothing would with `probe` patched into it. */
HIDDEN void hit_call_through(const struct probe *probe);
HIDDEN void hit_do_nothing(void);

ALWAYS_INLINE struct frame_cursor frame_at_entry(const struct registers *at_entry)
{
	return (struct frame_cursor){registers_return_slot(at_entry), at_entry->value[CPU_BP]};
}

/* For a fast entry: the thread's state, entered; or NULL if the hit is for dispatch_enter. */
ALWAYS_INLINE struct thread_state *enter_if_recording(const struct action *action,
						      const uintptr_t *return_slot)
{
	return LIKELY(action != NULL && LOAD_ACQUIRE(session.paused) == 0)
		       ? thread_enter_fast(return_slot)
		       : NULL;
}

/* These return whether they put a thunk in place of the return address. The pc need not be set. */
bool dispatch_enter(struct registers *at_entry, const struct probe_state *state);
bool dispatch_counted(struct registers *at_entry, const struct probe_state *state);
bool dispatch_timed(struct registers *at_entry, const struct probe_state *state);
bool dispatch_clauses(struct registers *at_entry, const struct probe_state *state);

/* What the SIGTRAP handler calls in place of an entry. */
void dispatch_trap(struct probe *probe, ucontext_t *context);

/*
 * `return_slot` is where the function's return address was. The first passes on to the second, with
 * 0 for `ticks` if it has not read the clock.
 */
void dispatch_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned);
void dispatch_return_slow(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned,
			  uint64_t ticks);
