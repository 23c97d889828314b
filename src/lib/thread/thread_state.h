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
	const uintptr_t *slot;
	uintptr_t value;
};

/* One recorder's part in one heap. */
struct heap_share {
	struct heap *heap; /* NULL until first used */
	profile_i64 net;   /* bytes allocated less bytes freed here */
	profile_i64 limit; /* no new peak is possible while every share is within its limit */
	profile_u64 count, bytes;
	uintptr_t last_block;
	struct call_mark wrapped; /* the running call of a C wrapper, if its slot is set */
	uint32_t open_calls;
	uint32_t last_pool_owner;
	profile_i64 settled_net; /* for whoever is dealing out the limits */
};

/* One recorder's part in one action. */
struct action_share {
	struct profile_calls *stackless; /* its counters for hits without a stack, once used */
	size_t running;                  /* timed calls that have not returned */
};

struct call_clock {
	uint64_t overhead;     /* ticks spent in our code, which measurements leave out */
	uint64_t children;     /* ticks in timed calls that have returned */
	uint32_t routine_cost; /* of a routine entry, as a moving sum of ROUTINE_WINDOW */
	uint32_t routine_entries;
};

struct recorder {
	uintptr_t busy;
	intptr_t until_chores;
	struct action_share *actions;
	size_t action_capacity;
	uint64_t calls;
	uint64_t random;
	uint32_t index;
	uint32_t open_withins;
	struct open_call *open_calls;
	size_t open_count, open_capacity;
	/* If coroutines take turns on one stack, two calls can have the same slot and thunk. */
	bool has_left_calls;
	struct call_clock clock;
	struct tree tree;
	struct stack_walker walker;
	struct heap_share heaps[HEAP_LIMIT];

	struct script_state *script;
	struct process *process;
	struct recorder *inner, *outer;
	uint32_t token;
	uint32_t tid;     /* whose it is; 0 if it is never handed on */
	uint32_t tenancy; /* how many threads have had it */
	bool is_merged;   /* it records under [ended threads] */
	uint64_t start_ns, chores_ns, named_ns;
	intptr_t chore_period;
	uint64_t inherited_hits, inherited_bytes;
};

struct thread_state {
	struct recorder *ready; /* NULL while the fast way in is closed */
	uint32_t token;
	uint32_t ignoring;
	struct recorder *own;
	const struct process *process; /* that `own` is set up for */
	uint32_t tid;
};

extern HIDDEN THREAD_LOCAL struct thread_state this_thread;

/* This thread's recorder if that is usable as it stands, else NULL. It is not marked busy. */
ALWAYS_INLINE struct recorder *recorder_at_hand(void)
{
	struct recorder *recorder = this_thread.ready;

	return LIKELY(recorder != NULL && this_thread.token == LOAD(run.page->token) &&
		      recorder->busy == 0)
		       ? recorder
		       : NULL;
}

/*
 * The same, whatever it takes; or NULL, with the reason. `frame` is the hit's. Its slot is NULL for
 * a caller that is known to be a signal handler.
 */
struct recorder *recorder_prepare(struct short_frame frame, enum absence *why);

ALWAYS_INLINE struct recorder *recorder_get(struct short_frame frame, enum absence *why)
{
	struct recorder *recorder = recorder_at_hand();

	return LIKELY(recorder != NULL) ? recorder : recorder_prepare(frame, why);
}

ALWAYS_INLINE void recorder_lock(struct recorder *recorder, const void *stack_position)
{
	recorder->busy = (uintptr_t)stack_position;
	SIGNAL_FENCE();
}

ALWAYS_INLINE void recorder_unlock(struct recorder *recorder)
{
	SIGNAL_FENCE();
	recorder->busy = 0;
}

bool recorder_grow_actions(struct recorder *recorder, size_t index);

/* NULL when there is no memory. */
ALWAYS_INLINE struct action_share *recorder_action(struct recorder *recorder,
						   const struct action *action)
{
	if (UNLIKELY(action->index >= recorder->action_capacity) &&
	    !recorder_grow_actions(recorder, action->index))
		return NULL;
	return &recorder->actions[action->index];
}

struct profile_calls *recorder_add_stackless(struct recorder *recorder,
					     const struct action *action);

/* The action's counters for hits without a stack, or NULL when there is no room. */
ALWAYS_INLINE struct profile_calls *recorder_stackless(struct recorder *recorder,
						       const struct action *action)
{
	if (LIKELY(action->index < recorder->action_capacity &&
		   recorder->actions[action->index].stackless != NULL))
		return recorder->actions[action->index].stackless;
	return recorder_add_stackless(recorder, action);
}

ALWAYS_INLINE void *recorder_item(const struct recorder *recorder, profile_ref ref)
{
	return store_item(recorder->tree.store, ref);
}

/* A reader in another process, or after a kill, must never see half of an update. */
ALWAYS_INLINE void counter_add(profile_u64 *counter, uint64_t amount)
{
#ifdef __x86_64__
	*counter += amount;
#else
	const uint64_t sum = *counter + amount;

	if (LIKELY(sum >> 32 == *counter >> 32))
		*counter = sum;
	else
		PUBLISH(*counter, sum);
#endif
}
