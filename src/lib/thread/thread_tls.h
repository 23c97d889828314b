/* The library's thread-local words, all behind this_thread(). Hit path. */
#pragma once

#include "writer/bus_mask.h"

/* --cpu and --wall; and whether the collector was idle, marking or sweeping. */
#define POSTPONED_TIMERS 2
#define POSTPONED_PHASES 3

/* Periods of one timer that wait until the interpreter's frames are fit to read. */
struct postponed_samples {
	uint32_t run;
	uint32_t probe;
	uint32_t weights[POSTPONED_PHASES];
};

/* A native thread's own part of `thread_tls`, while it runs a thread of script/user_threads.h. */
struct native_thread {
	struct thread_state *own;
	const struct process_state *process;
	uint32_t tid;
};

struct thread_tls {
	struct thread_state *ready; /* `own`, or NULL while hits must call thread_current_slow */
	uint32_t generation;        /* the session's, when `ready` was set */
	uint32_t ignoring;          /* depth of thread_ignore_begin */
	struct thread_state *own;
	const struct process_state *process; /* that `own` is set up for */
	uint32_t tid;
	int error_number; /* the library's own errno */
	/* The last exec that was tried on this thread's stack, which a vfork child borrows. */
	uint32_t exec_session;
	uint32_t exec_record;
	uint32_t user_thread_id; /* 0 while it runs none */
	struct native_thread native;
	struct postponed_samples postponed[POSTPONED_TIMERS];
	uint32_t postponed_phase; /* of the sample that is being taken */
	struct bus_mask bus_mask;
	void *signal_stack; /* the one that the sampler gave this thread, if any */
};

#ifdef MAPPED_IMAGE
#include "thread/thread_table.h"

_Static_assert(sizeof(struct thread_tls) <= sizeof(((struct thread_table_entry *)0)->tls),
	       "enlarge the entries");

/* For fast paths, which should look it up once. NULL before this thread's first this_thread. */
ALWAYS_INLINE struct thread_tls *this_thread_if_known(void)
{
	return thread_table_find();
}

ALWAYS_INLINE struct thread_tls *this_thread(void)
{
	return thread_table_find_slow();
}

/* Call it when the state of an ended thread goes to another. */
static inline void thread_tls_forget(uint32_t tid)
{
	thread_table_forget(tid);
}
#else
/* hit_entry_stackless reads it from assembly. C code calls this_thread. */
extern HIDDEN THREAD_LOCAL struct thread_tls thread_tls;

ALWAYS_INLINE struct thread_tls *this_thread(void)
{
	return &thread_tls;
}

ALWAYS_INLINE struct thread_tls *this_thread_if_known(void)
{
	return &thread_tls;
}

static inline void thread_tls_forget(uint32_t tid)
{
	(void)tid;
}
#endif
