/* What is done at a hit of one probed function. Hit path. */
#pragma once

#include "hit/hit.h"
#include "session/sampling.h"

ALWAYS_INLINE bool rule_counts_calls(enum rule_kind kind)
{
	return kind == RULE_FUNC || kind == RULE_CALLS;
}

ALWAYS_INLINE bool rule_allocates(enum rule_kind kind)
{
	return kind == RULE_ALLOC || kind == RULE_REALLOC;
}

/* One rule at one function. */
struct action {
	struct action *next;
	enum rule_kind kind;
	profile_ref record;
	uint32_t index; /* counts the actions of a run from 0 */
	uint8_t heap;
	bool takes_stack;
	bool is_timed;
	bool keeps_return;
	struct sampling sampling;
	const struct rule *rule;
	uintptr_t function;
};

/* An allocator's signature, as the C wrappers need it: argument numbers, with 0 for none. */
struct plain_signature {
	uint8_t size, factor, pointer, result;
};

#define TARGET_HOOKS 4

struct target {
	struct probe probe;
	struct action *actions;
	void (*run_hooks)(const struct target *target, const struct registers *at_entry);
	size_t counted_action; /* its index, for hit_entry_stackless */
	struct plain_signature signature;
	bool has_plain_calls;
	hit_hook *hooks[TARGET_HOOKS];
	struct target *next;
};

/* How this run samples the hits of such an action. */
struct sampling action_sampling(enum rule_kind kind);

/* False for an action that an earlier run left behind. */
bool action_is_of_run(const struct action *action);

/* Why a hit has no counters to go to. */
enum absence {
	ABSENT_UNWANTED, /* no run, or a call of our own */
	ABSENT_INTERRUPTED,
	ABSENT_NO_ROOM,
};

/* Counts such a hit in its probe's record. */
void action_tally(profile_ref record, enum absence why, uint64_t bytes);

/* Reports that such a free or reset went unseen. */
void action_lose_free(enum absence why);
