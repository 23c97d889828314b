/*
 * What the files of this directory share. A module passes through them in this order:
 *
 *	match.c       the rules' patterns give findings: one for each rule and symbol
 *	fragments.c   the findings that are .cold and .part pieces are sorted out
 *	targets.c     the findings and hooks at one address become one target
 *	traits.c      what may be done to a target, and what must be refused
 *	arm.c         the targets are planned and armed, recorded, and given their actions
 *
 * All of it runs within a turn (turn.h).
 */
#pragma once

#include "config/options.h"
#include "config/pattern.h"
#include "config/spec.h"
#include "hit/probe_state.h"
#include "modules/functions.h"

/* A function that a rule asks for. */
struct rule_match {
	struct rule_match *next;
	uintptr_t address;
	const char *name; /* of the symbol that matched; NULL if it was found by address */
	const struct rule *rule;
	const char *refusal;  /* or NULL */
	struct extent cold;   /* its .cold part, if one is known */
	struct extent parent; /* for a .part, the function that goes on in it */
	enum match quality;
	unsigned traits; /* enum hit_trait */
	bool is_ifunc;   /* `name` is an IFUNC's */
	bool is_dropped; /* it gets no probe and no record */
};

struct hook {
	struct hook *next;
	uintptr_t address;
	hit_hook *function;
	enum {
		HOOK_WANTED,
		HOOK_SET,
		HOOK_FAILED
	} state;
	const char *failure; /* why */
	const char *name;    /* for a warning if it fails, or NULL for none */
};

/* A rule that has been applied to a function in this run. */
struct applied_rule {
	struct applied_rule *next;
	uintptr_t address;
	const struct rule *rule;
	profile_ref record;
	bool is_leapfrog;
};

struct module_state {
	struct arena arena; /* until the module goes */
	struct hook *hooks;
	struct arena applied_arena; /* or until the run ends */
	struct applied_rule *applied_rules;
	size_t probe_count;
	struct rule_match *matches; /* those not yet armed, newest first */
	unsigned recorded_pass, matched_pass;
	long recording_process;
	bool is_unrelocated;
	bool is_idle; /* none of its code has run yet, so threads do not matter */
	bool awaits_initializer;
};

/* One run of the profiler. */
struct instrument_pass {
	const struct options *options; /* NULL between runs */
	unsigned number;
	struct arena arena;       /* until the next run */
	struct rule_index *index; /* see match.c */
	bool *has_matched;        /* for each rule */
	struct arena scratch;     /* until the end of the turn */
	bool lacked_memory;
	bool was_busy; /* a function went unpatched because other threads were running */
};

/* Zeroed memory until the end of the turn, or NULL, which the run remembers. */
static inline void *pass_scratch(struct instrument_pass *pass, size_t count, size_t size)
{
	void *memory = arena_alloc(&pass->scratch, count * size);

	pass->lacked_memory |= memory == NULL;
	return memory;
}
