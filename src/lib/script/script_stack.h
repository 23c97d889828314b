/* One recorder's view of a script: its stack, and what the interpreter's ids stand for. Hit path.
 */
#pragma once

#include "script/script.h"
#include "thread/pending_returns.h"

#define SCRIPT_CACHE_ENTRIES 4096
#define SCRIPT_OPEN_CALLS 16384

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
	struct open_timing timing;
};

struct script_frame {
	struct script_id id;
	tree_place place;
};

struct script_state {
	uint32_t run, tenancy; /* what the rest is good for */
	uint32_t language_generation, generation;
	size_t open_count;
	size_t remembered_count;
	void *event_details; /* set in a hook, where the interpreter may be asked for names */

	uintptr_t frames[OPTIONS_MAX_DEPTH + 2];
	int lines[OPTIONS_MAX_DEPTH + 2];
	struct script_frame
		remembered[OPTIONS_MAX_DEPTH]; /* the last whole stack, outermost first */
	_Alignas(64) struct script_cache_entry cache[SCRIPT_CACHE_ENTRIES];
	struct script_call open_calls[SCRIPT_OPEN_CALLS];
	struct script_name name; /* scratch */
};

/* NULL while no runtime is at work. */
extern HIDDEN const struct script_language *script_language;

/* Counts the runs that have had a language. */
extern HIDDEN uint32_t script_run;

struct script_state *script_state_renew(struct recorder *recorder);

/* The locked recorder's state, up to date; or NULL. */
ALWAYS_INLINE struct script_state *script_state_of(struct recorder *recorder, void *event_details)
{
	const struct script_language *language = LOAD(script_language);
	struct script_state *state = recorder->script;

	if (UNLIKELY(state == NULL || language == NULL || state->run != script_run ||
		     state->tenancy != recorder->tenancy ||
		     state->language_generation != LOAD(*language->generation)))
		state = script_state_renew(recorder);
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
	const uint32_t hash = hash_pair((uint32_t)id.second + kind, (uint32_t)id.first);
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
tree_place script_place(struct recorder *recorder, size_t skipped, size_t depth);
