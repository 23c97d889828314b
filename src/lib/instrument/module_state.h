/*
 * The types that this folder shares. A module goes through these steps, under the instrument lock:
 *
 *	match.c          finds a match for each rule and symbol
 *	fragments.c      handles the matches that are .cold and .part pieces
 *	variants.c       and those that forward a call to another symbol of the same function
 *	probe_points.c   merges the matches and hooks at one address into a probe point
 *	traits.c         decides what may be done at a probe point
 *	apply.c          installs the probes, records them, and adds their actions
 */
#pragma once

#include "config/options.h"
#include "config/pattern.h"
#include "config/spec.h"
#include "hit/probe_state.h"
#include "modules/functions.h"
#include "patch/request.h"

/* A function that a rule asks for. */
struct rule_match {
	struct rule_match *next;
	uintptr_t address;
	const char *name; /* of the symbol that matched; NULL if it was found by address */
	const struct rule *rule;
	const char *refusal;                /* or NULL */
	struct extent cold;                 /* its .cold part, if one is known */
	const struct forwarder *forwarders; /* for a .part, the functions that it was split from */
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
	bool was_only_listed;   /* by --list, which installs nothing */
	void (*when_set)(void); /* or NULL */
	const char *failure;    /* why */
	const char *name;       /* for a warning if it fails, or NULL for none */
};

/* A rule that has been applied to a function in this session. */
struct applied_rule {
	struct applied_rule *next;
	uintptr_t address;
	const struct rule *rule;
	profile_ref record;
	bool is_leapfrog;
};

struct module_state {
	struct arena arena; /* freed when the module is unloaded */
	struct hook *hooks;
	struct arena applied_arena; /* freed then, or when the session ends */
	struct applied_rule *applied_rules;
	size_t probe_count;
	struct rule_match *matches; /* not yet applied, newest first */
	unsigned recorded_pass, matched_pass;
	long recording_process;
	bool is_unrelocated;
	bool awaits_initializer;
};

/* The state of `instrument` for one session. */
struct instrument_pass {
	const struct options *options; /* NULL between sessions */
	unsigned number;
	struct arena arena;       /* freed when the next session starts */
	struct rule_index *index; /* see match.c */
	bool *has_matched;        /* for each rule */
	struct arena scratch;     /* freed after each pass over the modules */
	bool lacked_memory;
	bool was_busy; /* a function went unpatched because other threads were running */
};

/* Zeroed memory from `scratch`. On failure it returns NULL and sets `lacked_memory`. */
static inline void *pass_scratch(struct instrument_pass *pass, size_t count, size_t size)
{
	void *memory = arena_alloc(&pass->scratch, count * size);

	pass->lacked_memory |= memory == NULL;
	return memory;
}
