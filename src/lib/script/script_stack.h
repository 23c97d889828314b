/* One thread's script frames, and its cache of what the interpreter's ids stand for. Hit path. */
#pragma once

#include "script/script.h"
#include "thread/pending_returns.h"

#define SCRIPT_CACHE_ENTRIES 4096
#define SCRIPT_PENDING_RETURNS 16384

enum script_id_kind {
	SCRIPT_SITE, /* a frame and a line */
	SCRIPT_METHOD,
	SCRIPT_TYPE,
};

struct script_cache_entry {
	struct script_id id;
	uint32_t generation;
	enum script_id_kind kind;
	uintptr_t value; /* a site's ref, or an action's address */
};

struct script_call {
	const struct action *action;
	struct script_id method;
	uintptr_t fiber;
	struct pending_timing timing;
};

struct script_frame {
	struct script_id id;
	node_id node;
};

struct script_state {
	uint32_t session, reuse_count; /* the rest is valid while these match */
	uint32_t language_generation, generation;
	size_t pending_count;
	size_t remembered_count;
	void *event_details; /* set in a hook, where the interpreter may be asked for names */

	uintptr_t frames[OPTIONS_MAX_DEPTH + 2];
	int lines[OPTIONS_MAX_DEPTH + 2];
	struct script_frame
		remembered[OPTIONS_MAX_DEPTH]; /* the last whole stack, outermost first */
	_Alignas(64) struct script_cache_entry cache[SCRIPT_CACHE_ENTRIES];
	struct script_call pending[SCRIPT_PENDING_RETURNS];
	struct script_name name; /* scratch */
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

/* Its `value` is 0 if the id is not known yet. */
ALWAYS_INLINE struct script_cache_entry *script_cache(struct script_state *state,
						      enum script_id_kind kind, struct script_id id)
{
	const uint32_t hash = hash32_pair((uint32_t)id.second + kind, (uint32_t)id.first);
	struct script_cache_entry *pair = &state->cache[hash % SCRIPT_CACHE_ENTRIES & ~1U];

	for (size_t i = 0; i < 2; i++)
		if (pair[i].generation == state->generation && pair[i].kind == kind &&
		    script_same_id(pair[i].id, id))
			return &pair[i];
	pair[1] = pair[0];
	pair[0] = (struct script_cache_entry){id, state->generation, kind, 0};
	return &pair[0];
}

/* The node of the script's stack without its `skipped` innermost frames, in `depth` frames. */
node_id script_node(struct thread_state *thread, size_t skipped, size_t depth);
