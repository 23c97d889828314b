/* Finds the functions that the rules' patterns name. */
#pragma once

#include "instrument/module_state.h"

/* Readies a run's rules for match_module. False for want of memory. */
bool match_prepare(struct run *run);

/*
 * Returns the module's findings. An IFUNC's has the address of its resolver, which is not called
 * here. Notes in the profile which rules have matched.
 */
struct finding *match_module(struct run *run, const struct module *module);
