/* Finds the functions that the rules' patterns name. */
#pragma once

#include "instrument/module_state.h"

/* Readies a run's rules for match_module. False for want of memory. */
bool match_prepare(struct instrument_pass *pass);

/*
 * Returns the module's findings. An IFUNC's has the address of its resolver, which is not called
 * here. Notes in the profile which rules have matched.
 */
struct rule_match *match_module(struct instrument_pass *pass, const struct module *module);
