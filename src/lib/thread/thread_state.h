/*
 * A thread's private state, and the one way into it.
 *
 * A recorder is marked busy, with a stack position, while a hit uses it. A hit in a signal handler
 * that interrupted another gets an inner recorder, so it is recorded in full. A mark that a longjmp
 * left behind is taken over, so every update must be safe to abandon. Hit path.
 */
#pragma once

#include "session/action.h"
#include "session/session.h"
#include "shadow/shadow.h"
#include "stack/capture.h"

/* A call that has not returned: where its return address is, and what that is. */
struct call_mark {
	const uintptr_t *return_slot;
	uintptr_t value;
};

/* One recorder's part in one heap. */
struct heap_local {
	struct heap *heap; /* NULL until first used */
	profile_i64 net;   /* bytes allocated less bytes freed here */
	profile_i64 limit; /* no new peak is possible while every share is within its limit */
	profile_u64 count, bytes;
	uintptr_t last_block;
	struct call_mark intercepted; /* the running call of a C wrapper, if its slot is set */
	uint32_t pending;
	uint32_t last_pool_owner;
	profile_i64 reconciled_net; /* for whoever is dealing out the limits */
};

/* One recorder's part in one action. */
struct action_local {
	struct profile_calls *stackless; /* its counters for hits without a stack, once used */
	size_t running;                  /* timed calls that have not returned */
};

struct call_clock {
	uint64_t overhead;  /* ticks spent in our code, which measurements leave out */
	uint64_t children;  /* ticks in timed calls that have returned */
	uint32_t fast_cost; /* of a routine entry, as a moving sum of FAST_COST_WINDOW */
	uint32_t fast_entries;
};

struct thread_state {
	uintptr_t entered_at;
	intptr_t ticker;
	struct action_local *actions;
	size_t action_capacity;
	uint64_t calls;
	uint64_t random;
	uint32_t index;
	uint32_t pending_withins;
	struct pending_return *pending;
	size_t pending_count, pending_capacity;
	/* If coroutines take turns on one stack, two calls can have the same slot and thunk. */
	bool has_left_calls;
	struct call_clock clock;
	struct cct cct;
	struct stack_walker walker;
	struct heap_local heaps[HEAP_LIMIT];

	struct script_state *script;
	struct process_state *process;
	struct thread_state *nested, *outer;
	uint32_t generation;
	uint32_t tid;         /* whose it is; 0 if it is never handed on */
	uint32_t reuse_count; /* how many threads have had it */
	bool is_merged;       /* it records under [ended threads] */
	uint64_t start_ns, periodic_ns, named_ns;
	intptr_t ticker_period;
	uint64_t inherited_hits, inherited_bytes;
};

struct thread_tls {
	struct thread_state *ready; /* NULL while the fast way in is closed */
	uint32_t generation;
	uint32_t ignoring;
	struct thread_state *own;
	const struct process_state *process; /* that `own` is set up for */
	uint32_t tid;
};

extern HIDDEN THREAD_LOCAL struct thread_tls this_thread;

/* This thread's recorder if that is usable as it stands, else NULL. It is not marked busy. */
ALWAYS_INLINE struct thread_state *thread_current_fast(void)
{
	struct thread_state *thread = this_thread.ready;

	return LIKELY(thread != NULL &&
		      this_thread.generation == LOAD_ACQUIRE(session.page->generation) &&
		      thread->entered_at == 0)
		       ? thread
		       : NULL;
}

/*
 * The same, whatever it takes; or NULL, with the reason. `frame` is the hit's. Its slot is NULL for
 * a caller that is known to be a signal handler.
 */
struct thread_state *thread_current_slow(struct frame_cursor frame, enum drop_reason *why);

ALWAYS_INLINE struct thread_state *thread_current(struct frame_cursor frame, enum drop_reason *why)
{
	struct thread_state *thread = thread_current_fast();

	return LIKELY(thread != NULL) ? thread : thread_current_slow(frame, why);
}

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

ALWAYS_INLINE void *thread_item(const struct thread_state *thread, profile_ref ref)
{
	return store_item(thread->cct.store, ref);
}

/* A reader in another process, or after a kill, must never see half of an update. */
ALWAYS_INLINE void counter_add(profile_u64 *counter, uint64_t amount)
{
	const uint64_t sum = *counter + amount;

	if (WORD_BYTES == sizeof(sum) || LIKELY(sum >> 32 == *counter >> 32))
		*counter = sum;
	else
		STORE_RELEASE(*counter, sum);
}
