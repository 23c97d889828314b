/*
 * One recording, from hit_start to hit_stop: the settings and switches that every hit reads.
 * Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "config/options.h"
#include "os/shared_arena.h"
#include "session/sampling.h"

/* The user's heaps, and one for a language runtime. */
#define HEAP_LIMIT (OPTIONS_MAX_HEAPS + 1)
#define RUNTIME_HEAP OPTIONS_MAX_HEAPS

/*
 * A stopped session's memory is kept for this many more. A few rare paths use it without
 * thread_enter_current, and a thread on one of them has that long to get out.
 */
#define SESSIONS_KEPT 4

/* The lowest bit of `paused` is the one that session_toggle flips. */
#define PAUSE_TOGGLED 1U
#define PAUSE_NESTED 2U

/* Marked MADV_WIPEONFORK, which notices even a raw clone. */
struct session_page {
	/*
	 * A hit takes the slow path if its thread's copy of this number differs. It is bumped at
	 * start, stop and dlclose, and the kernel zeroes it in a forked child.
	 */
	_Alignas(PAGE_BYTES) uint32_t generation;
	struct process_state *process;
};

extern HIDDEN struct session_page session_page;

struct heap_plan {
	const char *name;
	bool tracks_blocks; /* some rule frees its blocks */
	bool has_resets;
	bool is_standard;      /* it is malloc's, so interceptors may use its shadow's cells */
	bool is_widely_spaced; /* see struct shadow */
};

struct session {
	_Alignas(CACHE_LINE_BYTES) uint32_t paused; /* 0 while recording */
	bool has_standard_blocks; /* heap_has_blocks of `standard_heap`, for the entries */
	/* Nothing was recorded yet, so malloc's stubs need not call the library. Cleared first. */
	bool skips_allocators;
	bool is_on;
	bool was_last_idle; /* no hit of the session before was at work when this one began */
	bool is_timed;
	bool times_by_counter; /* `is_timed`, and the clock is the cycle counter */
	bool has_within;
	bool has_been_within;  /* --within's function has been entered */
	bool has_started_at;   /* --start-at's has */
	uint8_t standard_heap; /* the index of malloc's, if there is one */
	uint32_t number;       /* counts the sessions of this process from 1 */
	uint32_t action_count;
	uint32_t owner_count; /* a forked child goes on from its parent's */
	const struct options *options;
	struct sampling allocation_sampling;
	uint8_t standard_slots; /* that actions have taken */
	struct heap_plan heaps[HEAP_LIMIT];
	struct shared_arena memory; /* see session_alloc */
};

extern HIDDEN struct session session;

/* One session's state in one process. A forked child starts another. */
struct process_state {
	struct heap *heaps[HEAP_LIMIT];
	uint32_t first_owner; /* blocks of lower owners were inherited through a fork */
	uint32_t ended_threads;
	uint32_t seeds_drawn;
	uint32_t warnings_given;
};

/* Makes every thread's next hit call thread_current_slow. */
void session_bump_generation(void);

static inline uint32_t session_next_action_index(void)
{
	return FETCH_ADD(session.action_count, 1);
}

/* trapprof_pause and trapprof_resume. Pauses nest. */
void session_pause(void);
void session_resume(void);
/* For --paused and --start-at, before any hit. */
void session_begin_paused(void);
/* Flips the one pause that --paused, --start-at and --signal share. */
void session_toggle(void);

/* Clears PROFILE_NEVER_ON if hits are recorded now. Call it when that may have begun. */
void session_mark_if_recording(void);

/* Zeroed memory, aligned to a cache line, that is freed a few sessions later; or NULL. */
void *session_alloc(size_t size);

/* This process's state, or NULL if there is no memory for it. */
struct process_state *session_process(void);

enum session_warning {
	WARN_LOST_RETURN,
	WARN_NO_THUNK,
	WARN_WALKS_DIFFER,
	WARN_TOO_MANY_PENDING,
	WARN_LOST_SCRIPT_EVENT,
	WARN_ENGINE_WITHIN,
	WARN_ENGINE_ALLOCATES,
	WARN_NARROW_VALUE,
	WARN_LOST_SUM,
	WARN_UNCHECKED_CONDITION,
	WARN_MERGED_RECURSION,
};

/* Leaves a note in the profile, once per process. */
void session_warn(enum session_warning warning);
