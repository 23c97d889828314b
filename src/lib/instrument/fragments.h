/* Keeps a call from being counted again in the pieces that a compiler splits a function into. */
#pragma once

#include "instrument/module_state.h"

/*
 * Drops each .cold part, and tells its function where it is. A .part is also entered from copies of
 * its function's head that were inlined elsewhere. It learns its parent, so that only those count.
 */
void fragments_classify(struct instrument_pass *pass, const struct module *module,
			struct rule_match *matches);
