/* What every hit needs to know about the run in progress. Hit path. */
#pragma once

#include "config/options.h"
#include "session/sampling.h"

/* The user's heaps, and one for a language runtime. */
#define HEAP_LIMIT (OPTIONS_MAX_HEAPS + 1)
#define RUNTIME_HEAP OPTIONS_MAX_HEAPS

/* The lowest bit of `paused` is the one that session_toggle flips. */
#define PAUSE_TOGGLED 1U
#define PAUSE_NESTED 2U

/* A forked child finds this zeroed, however it was forked. */
struct session_page {
	/* Changes whenever threads must look up from their fast path; 0 until one has. */
	uint32_t generation;
	struct process_state *process;
};

struct heap_plan {
	const char *name;
	bool tracks_blocks;
	bool has_resets;
};

struct session {
	struct session_page *page;
	uint32_t paused;
	bool is_on;
	bool is_timed;
	bool has_within;
	bool has_been_within;
	bool has_started_at;
	uint32_t action_count;
	const struct options *options;
	struct sampling allocation_sampling;
	struct heap_plan heaps[HEAP_LIMIT];
};

extern HIDDEN struct session session;

/* The state of one run in one process. */
struct process_state {
	struct heap *heaps[HEAP_LIMIT];
	uint32_t ended_threads;
	uint32_t seeds_drawn;
	uint32_t warnings_given;
};

/* Makes every thread take the slow way into its next hit. */
void session_bump_generation(void);

static inline uint32_t session_next_action_index(void)
{
	return FETCH_ADD(session.action_count, 1);
}

/* Pauses nest. */
void session_pause(void);
void session_resume(void);
/* Flips the one pause that --paused, --start-at and --signal share. */
void session_toggle(void);

/* Call it when a pause has ended, or --within's function has been entered. */
void session_mark_if_recording(void);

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
};

/* Leaves a note in the profile, once per process. */
void session_warn(enum session_warning warning);
