/*
 * What is attached to a probe: the actions of this session's rules, and hooks that stay for good.
 * Hits read the struct. The functions are not thread-safe, and not for the hit path.
 */
#pragma once

#include "patch/probe.h"
#include "session/action.h"

/*
 * Makes every hit that is not ours call `hook` first, in every session and while paused. It runs
 * with vector state and errno saved and its own hits ignored, so it may call libc.
 */
typedef void hit_hook(const struct registers *at_entry);

/* An allocator's signature, as an interceptor needs it: argument numbers, with 0 for none. */
struct standard_signature {
	uint8_t size, factor, pointer, result;
};

#define PROBE_HOOKS 4

struct probe_state {
	struct probe probe;
	struct action *actions;
	void (*run_hooks)(const struct probe_state *state, const struct registers *at_entry);
	size_t counted_action; /* its index, for hit_entry_stackless */
	struct standard_signature signature;
	uint8_t standard_slot; /* of the action that an interceptor serves; 0 under any other entry
				*/
	bool has_standard_abi;
	bool is_go;
	hit_hook *hooks[PROBE_HOOKS];
	hit_hook *light_hook;          /* see hit_declare_light_hook */
	struct action *unused_actions; /* from earlier sessions */
	struct probe_state *next;      /* in the list of all */
};

/* An unarmed probe with its `entry`, `on_trap` and `address` set, and no actions; or NULL. */
struct probe *hit_new_probe(uintptr_t address);

/* What is known of a probed function. */
enum hit_trait {
	/* It reads its return address or returns twice, so its return must not be diverted. */
	HIT_KEEP_RETURN = 1 << 0,
	/*
	 * A standard allocator with at most three integer arguments, whose callers all assume the
	 * standard calling convention (no -fipa-ra), so that an interceptor may replace it.
	 */
	HIT_STANDARD_ABI = 1 << 1,
	/* Its callers may lack unwind rules, but are known not to read their return addresses. */
	HIT_TRUSTS_CALLERS = 1 << 2,
	HIT_GO = 1 << 3, /* see go_hit.h */
};

/* Makes the probe's hits do what `rule` asks, under the probe record `record`. */
bool hit_add_action(struct probe *probe, const struct rule *rule, profile_ref record,
		    unsigned traits, const uintptr_t *symbols);

/* The PROFILE_PROBE_ flags that the record of such an action must carry. */
uint16_t hit_record_flags(const struct rule *rule, unsigned traits);

/* A function that `is_go` takes only a light hook. */
bool hit_add_hook(struct probe *probe, hit_hook *hook, bool is_go);

/* Sets the thunks up for the program's unwinder. */
bool probe_state_prepare_returns(void);

struct module;

/* The same, where the caller knows the module that defines _Unwind_RaiseException, if any does. */
bool probe_state_prepare_returns_for(const struct module *unwinder, bool is_llvms);

/* Reuses the probes of a module that has been unloaded. */
void probe_state_forget_range(uintptr_t start, uintptr_t end);

/* Takes every action off every probe. */
void probe_state_drop_actions(void);

/*
 * Says that a hook which is yet to be added keeps the rules of the hit path and touches no profile.
 * Nothing is saved, blocked or ignored around it, so it is quick, and fits a small signal stack.
 */
void hit_declare_light_hook(hit_hook *hook);
