/* Keeps a call from being counted again in the pieces that a compiler splits a function into. */
#pragma once

#include "instrument/module_state.h"

/*
 * Drops the match of each .cold part, and sets `cold` in the match of its function. Sets
 * `forwarders` in the match of each .part: only calls from elsewhere, where the function's head was
 * inlined, count. Also applies variants.h.
 */
void fragments_classify(struct instrument_pass *pass, const struct module *module,
			struct rule_match *matches);
