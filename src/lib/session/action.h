/* What is done at a hit of one probed function. Hit path. */
#pragma once

#include "config/rule.h"
#include "session/sampling.h"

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

/* How this run samples the hits of such an action. */
struct sampling action_sampling(enum rule_kind kind);

/* False for an action that an earlier run left behind. */
bool action_is_of_session(const struct action *action);

/* Why a hit has no counters to go to. */
enum drop_reason {
	DROP_UNWANTED, /* no run, or a call of our own */
	DROP_INTERRUPTED,
	DROP_NO_ROOM,
};

/* Counts such a hit in its probe's record. */
void count_dropped(profile_ref record, enum drop_reason why, uint64_t bytes);

/* Reports that such a free or reset went unseen. */
void count_lost_free(enum drop_reason why);
