/* Merges all that is wanted at one address, so that aliases and repeated rules act once. */
#pragma once

#include "instrument/module_state.h"

struct probe_point {
	uintptr_t address;
	const char *name; /* its preferred alias, or "" */
	struct extent cold;
	const struct forwarder *forwarders;
	struct rule_match *matches; /* at most one for each role and heap */
	bool has_hook;
	bool is_clone;  /* a compiler made it, and may have moved its arguments */
	bool is_static; /* under every one of its names */
};

/*
 * Consumes the module's matches, and adds the hooks in state HOOK_WANTED. Sets `points` to an array
 * in rising order of address, and returns its length.
 */
size_t probe_points_make(struct instrument_pass *pass, const struct module *module,
			 struct probe_point **points);
