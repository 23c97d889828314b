/* What a hit of one function does for one rule, and where it counts if that fails. Hit path. */
#pragma once

#include "config/rule.h"
#include "session/sampling.h"

/* The functions of the patch set mmap, whose hits work on ranges of pages. */
enum mapping_call {
	MAPPING_NONE,
	MAPPING_MAP,
	MAPPING_UNMAP,
	MAPPING_REMAP,
	MAPPING_PROTECT,
	MAPPING_BREAK,
};

#define STANDARD_SLOTS 128

struct action {
	struct action *next; /* of the same probe */
	enum rule_kind kind;
	profile_ref record; /* its struct profile_probe */
	uint32_t index;     /* counts the actions of a session from 0 */
	uint8_t heap;
	uint8_t standard_slot; /* counts the first actions on standard allocators from 1; else 0 */
	bool takes_stack;
	bool is_timed;
	bool keeps_return;   /* no thunk may replace the function's return address */
	bool trusts_callers; /* they never read it, even those without unwind rules */
	struct sampling sampling;
	const struct rule *rule;        /* NULL for a script's method or type */
	struct action_clauses *clauses; /* NULL unless the rule has clauses */
	uintptr_t function;
	uint32_t session_number;
	struct action *next_unused;
	enum mapping_call mapping_call;
};

ALWAYS_INLINE enum profile_chunk_type action_counter_type(const struct action *action)
{
	if (rule_allocates(action->kind))
		return PROFILE_CHUNK_ALLOCATIONS;
	return action->is_timed ? PROFILE_CHUNK_TIMES : PROFILE_CHUNK_CALLS;
}

/* How this session samples the hits of such an action. */
struct sampling action_sampling(enum rule_kind kind);

/* False for an action that an earlier session left behind. */
bool action_is_of_session(const struct action *action);

/* Why a hit has no counters to go to. */
enum drop_reason {
	DROP_UNWANTED,    /* no session is on, or the library made the call: nothing is counted */
	DROP_INTERRUPTED, /* signal handlers are nested too deep */
	DROP_NO_ROOM,
};

/* Counts such a hit in its probe's record, which all threads share. */
void count_dropped(const struct action *action, enum drop_reason why, uint64_t bytes);

/* Notes in the profile that a block may have ended unseen. */
void count_lost_free(enum drop_reason why);

/* For a hit that found no thread state at its entry: whichever of the two applies, or both. */
void count_missed_hit(const struct action *action, enum drop_reason why, uint64_t bytes);
