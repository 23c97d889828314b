/*
 * What one thread keeps of a script: its last stack, its timed calls, and a cache of what the
 * interpreter's ids stand for. It is mapped at the thread's first use, and grows. Hit path.
 */
#pragma once

#include "script/script.h"
#include "thread/pending_returns.h"

enum script_id_kind {
	SCRIPT_SITE, /* a frame, and a place in it */
	SCRIPT_METHOD,
	SCRIPT_TYPE,
	SCRIPT_CLASS,
};

struct script_cache_entry {
	struct script_id id;
	uint32_t generation;
	enum script_id_kind kind;
	uintptr_t value; /* a site's or a key's ref, or an action's address */
};

struct script_call {
	const struct action *action;
	struct script_id method;
	uintptr_t fiber;
	struct pending_timing timing;
};

/* A frame of the last stack. */
struct script_frame {
	struct script_id id;
	node_id node; /* in a mixed stack, the number of the script's frames up to here as a path */
	/* The rest is for mixed stacks. */
	uint32_t edge; /* its site, and whether it has an anchor */
	uint32_t host; /* the native step that runs it */
};

#define RECENT_MIXED_STACKS 64U

struct recent_mixed_stack {
	node_id native;
	uint32_t path;
	profile_ref thread; /* whose counters `stack` has */
	struct stack stack;
};

/* For mixed_stack.c. */
struct mixing_state {
	struct edge_table paths; /* (path, edge): the longer path */
	struct edge_table nodes; /* (native stack's node, path): the mixed stack's node */
	uint32_t path_count;
	uint32_t stamp;
	size_t whole_steps; /* `steps` has a whole stack of so many, as `remembered` has; or 0 */
	struct recent_mixed_stack recent[RECENT_MIXED_STACKS];
	struct readable_pages lasting_pages, fresh_pages;
};

struct script_state {
	uint32_t session, reuse_count; /* the rest is valid while these match */
	uint32_t language_generation, generation;
	void *event_details; /* set in a hook, where the interpreter may be asked for names */
	struct script_cache_entry *cache;
	uint32_t cache_mask, evictions;
	struct script_call *pending;
	size_t pending_count, pending_capacity;

	/* Each of these has room for `depth` frames and two more. */
	uint32_t depth;
	enum profile_root remembered_root;
	size_t remembered_count;
	struct script_frame *remembered; /* outermost first */
	struct script_step *steps;
	uintptr_t *frames;
	int *lines;

	struct script_name name; /* scratch */
	struct mixing_state mixing;
};

/* Counts the sessions that have had a language. */
extern HIDDEN uint32_t script_session;

struct script_state *script_state_renew(struct thread_state *thread);

/* The entered thread's script state, up to date; or NULL. */
ALWAYS_INLINE struct script_state *script_state_of(struct thread_state *thread, void *event_details)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);
	struct script_state *state = thread->script;

	if (UNLIKELY(state == NULL || language == NULL || state->session != script_session ||
		     state->reuse_count != thread->reuse_count ||
		     state->language_generation != LOAD_ACQUIRE(*language->generation)))
		state = script_state_renew(thread);
	if (LIKELY(state != NULL))
		state->event_details = event_details;
	return state;
}

ALWAYS_INLINE bool script_same_id(struct script_id a, struct script_id b)
{
	return a.first == b.first && a.second == b.second;
}

ALWAYS_INLINE struct script_cache_entry *
script_cache_pair(const struct script_state *state, enum script_id_kind kind, struct script_id id)
{
	const uint32_t hash = hash32_pair((uint32_t)id.second + kind, (uint32_t)id.first);

	return &state->cache[hash & state->cache_mask & ~1U];
}

struct script_cache_entry *script_cache_add(struct script_state *state, enum script_id_kind kind,
					    struct script_id id);

/* Its `value` is 0 if the id is not known yet. It is valid until the next call. */
ALWAYS_INLINE struct script_cache_entry *script_cache(struct script_state *state,
						      enum script_id_kind kind, struct script_id id)
{
	struct script_cache_entry *pair = script_cache_pair(state, kind, id);

	for (size_t i = 0; i < 2; i++)
		if (pair[i].generation == state->generation && pair[i].kind == kind &&
		    script_same_id(pair[i].id, id))
			return &pair[i];
	return script_cache_add(state, kind, id);
}

/* Makes room for more pending calls. False at the limit, or when there is no memory. */
bool script_grow_pending(struct script_state *state);

/* For thread_recount_script. */
void script_recount_pending(struct thread_state *thread);
