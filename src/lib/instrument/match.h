/* Finds the functions that the rules' patterns name. */
#pragma once

#include "instrument/module_state.h"

/* Indexes the rules for match_module. False if memory is short. */
bool match_prepare(struct instrument_pass *pass);

/*
 * Returns the module's matches, and notes in the profile which rules have matched. The match of an
 * IFUNC has the address of its resolver, which is not called here.
 */
struct rule_match *match_module(struct instrument_pass *pass, const struct module *module);
