/* Keeps return thunks away from code that would notice them. */
#pragma once

#include "hit/probe_state.h"
#include "instrument/probe_points.h"

/* Whether, by its names, module or unwind rules, the function's return must not be diverted. */
bool return_must_stay(const struct module *module, const struct probe_point *point);

/* From now on no return is diverted, since the program's unwinder could not cross a thunk. */
void return_safety_keep_all(void);

/*
 * A hook for dlopen and dlsym, which look up the module of their return address. A timed function
 * that tail-calls them would pass a thunk, so this restores the real address. That call goes
 * untimed.
 */
hit_hook return_restore;
