/* Finds the variables and functions that a SPEC's values name. Hold the instrument lock. */
#pragma once

#include "instrument/module_state.h"

struct data_symbols {
	uintptr_t addresses[CLAUSES_MAX_SYMBOLS];
	const char *refusal; /* NULL, or why the rule cannot be applied in the module */
};

/* For a rule at a function of `module`. The result is valid until the next call. */
const struct data_symbols *data_symbols_find(struct instrument_pass *pass,
					     const struct module *module, const struct rule *rule);

/* Whether a rule that is not optional has been refused for a symbol, in this process. */
bool data_symbols_lack_required(void);
