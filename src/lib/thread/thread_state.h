/*
 * What one thread records with. No other thread writes to it, but for a heap_local's budget.
 *
 * A hit brackets its work with thread_enter and thread_leave. A signal handler can leave that work
 * by longjmp, and the next hit goes on with the state as it was left. So every update must leave
 * the state usable after each of its stores. Hit path.
 */
#pragma once

#include "session/action.h"
#include "session/session.h"
#include "shadow/shadow.h"
#include "stack/capture.h"
#include "writer/latency_table.h"

#define LEFT_THUNK_BITS 4096U

/* Identifies a call that has not returned: where its return address is, and what that is. */
struct call_mark {
	const uintptr_t *return_slot;
	uintptr_t value;
};

/* A block that a running realloc was given. It is out of the shadow until that returns. */
struct resized_block {
	uintptr_t address;
	struct block block; /* `counters` is 0 if there is none */
};

/* One thread's part of one heap. */
struct heap_local {
	_Alignas(64) struct heap *heap; /* NULL until first used */
	struct shadow
		*fast_shadow;     /* the heap's, if ACCOUNT_FAST can track its blocks; else NULL */
	profile_i64 net;          /* bytes that this thread allocated, less those that it freed */
	profile_i64 limit;        /* its budget: see heap/peak.h */
	profile_u64 count, bytes; /* of its allocations, sampled or not */
	uintptr_t last_block;     /* its latest allocation, to tell temporary ones */
	struct call_mark
		intercepted;        /* the interceptor that is in the allocator, if a slot is set */
	uint32_t pending;           /* this heap's calls among the thread's pending returns */
	uint32_t last_pool_owner;   /* for pool_index_add */
	const uint8_t *fast_filter; /* the heap's, for the sampled entries */
	struct resized_block resized; /* by the interceptor of `intercepted` */
	profile_i64 reconciled_net;   /* `net` as peak_reconcile last read it */
};

/* One thread's part of one action. */
struct action_local {
	struct profile_calls *stackless; /* its counters for hits without a stack, once used */
	size_t running;                  /* timed calls that have not returned */
};

/* For --time. All in ticks. */
struct call_clock {
	uint64_t overhead;  /* spent in the library so far; subtracted from every duration */
	uint64_t latest;    /* the last reading, less the overhead */
	uint64_t children;  /* spent in timed calls that have returned */
	uint32_t fast_cost; /* of dispatch_timed, as a moving sum: see discount_fast_entry */
	uint32_t fast_entries;
};

/* For heap/spec_faults.h. */
struct spec_watch {
	struct call_mark
		outermost; /* the latest call of a free or a reset that no other one made */
	const struct action *outermost_action;
	uintptr_t stray;       /* the latest freed address that named no block */
	uint64_t suspect_size; /* the latest size that looked like a pointer */
};

/* See parked_returns.h. */
struct parked_returns {
	struct pending_return *table;
	size_t count, capacity;
};

struct thread_state {
	uintptr_t entered_at; /* the stack position of the hit that is using it, or 0 */
	intptr_t ticker;      /* hits count it down; periodic_run is due below zero */
	struct action_local *actions;
	size_t action_capacity;
	uint64_t calls;         /* for trapprof_thread_counts */
	uint64_t owner_bits;    /* `owner` as it stands in a cell */
	uint64_t random;        /* for sampling_takes */
	uint32_t owner;         /* the shadow knows its blocks by this number: see process_state */
	uint8_t standard_index; /* session.standard_heap, when the heaps were last reset */
	/*
	 * What interceptors use lies at fixed places. Between two hits it often leaves the first
	 * cache, and each pointer on the way would add a miss that waits for the one before.
	 */
	struct heap_local standard_heap;
	struct profile_calls
		*standard_counters[STANDARD_SLOTS]; /* `stackless`, by an action's slot */
	uint32_t pending_withins;
	struct pending_return *pending;
	size_t pending_count, pending_capacity;
	bool has_left_calls; /* some bit of `left_thunks` is set */
	struct call_clock clock;
	struct latency_table latency;
	struct timed_site *timed_sites; /* NULL until it is needed */
	struct clause_state *clauses;   /* NULL until a SPEC with clauses is hit */
	struct cct cct;
	struct stack_walker walker;
	struct heap_local other_heaps[HEAP_LIMIT]; /* see thread_heap */

	struct spec_watch spec_watch;
	struct parked_returns parked;
	uint32_t left_thunks[LEFT_THUNK_BITS / 32]; /* see pending_note_left */
	struct script_state *script;
	struct process_state *process;
	struct thread_state *nested, *outer; /* see thread_current.h */
	uint32_t generation;                 /* the session's, when the walker was last cleared */
	uint32_t tid;                        /* of its thread; 0 if it must never be reused */
	uint32_t reuse_count;                /* how many threads have had it */
	uint32_t number;                     /* among the states of its process, from 1 */
	bool is_merged;                      /* other threads share its thread record */
	uint64_t start_ns, periodic_ns, named_ns;
	intptr_t ticker_period;
	uint64_t inherited_hits, inherited_bytes; /* counted by its earlier threads */
	struct stack_cache stack_cache;           /* the walker's */
};

ALWAYS_INLINE struct heap_local *thread_heap(const struct thread_state *thread, size_t index)
{
	return (struct heap_local *)(index == thread->standard_index ? &thread->standard_heap
								     : &thread->other_heaps[index]);
}

/* No lock: it lets a hit in a signal handler see that this state is in use. */
ALWAYS_INLINE void thread_enter(struct thread_state *thread, const void *stack_position)
{
	thread->entered_at = (uintptr_t)stack_position;
	SIGNAL_FENCE();
}

ALWAYS_INLINE void thread_leave(struct thread_state *thread)
{
	SIGNAL_FENCE();
	thread->entered_at = 0;
}

bool thread_grow_actions(struct thread_state *thread, size_t index);

/* NULL when there is no memory. */
ALWAYS_INLINE struct action_local *thread_action(struct thread_state *thread,
						 const struct action *action)
{
	if (UNLIKELY(action->index >= thread->action_capacity) &&
	    !thread_grow_actions(thread, action->index))
		return NULL;
	return &thread->actions[action->index];
}

struct profile_calls *thread_add_stackless(struct thread_state *thread,
					   const struct action *action);

/* The action's counters for hits without a stack, or NULL when there is no room. */
ALWAYS_INLINE struct profile_calls *thread_stackless(struct thread_state *thread,
						     const struct action *action)
{
	if (LIKELY(action->index < thread->action_capacity &&
		   thread->actions[action->index].stackless != NULL))
		return thread->actions[action->index].stackless;
	return thread_add_stackless(thread, action);
}

/* Where an item of this thread's profile is mapped. */
ALWAYS_INLINE void *thread_item(const struct thread_state *thread, profile_ref ref)
{
	return store_item(thread->cct.store, ref);
}

/* On i386 a carry takes two stores, and a live report or a kill must not come between them. */
ALWAYS_INLINE void counter_add(profile_u64 *counter, uint64_t amount)
{
	const uint64_t sum = *counter + amount;

	if (WORD_BYTES == sizeof(sum) || LIKELY(sum >> 32 == *counter >> 32))
		*counter = sum;
	else
		STORE_RELEASE(*counter, sum);
}
