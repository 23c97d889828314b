/* Keeps return thunks away from code that would notice them. */
#pragma once

#include "hit/probe_state.h"
#include "instrument/probe_points.h"

/* Whether, by its names, module or unwind rules, the function's return must not be diverted. */
bool return_must_stay(const struct module *module, const struct probe_point *point);

/*
 * Whether the function seems to load its own return address, as __builtin_return_address(0) does.
 * That finds a stripped program's copy of the unwinder. It goes by bytes, and errs towards yes.
 */
bool return_is_read(const struct module *module, uintptr_t function);

/*
 * dlopen and dlsym go by the module of their return address. A timed function that tail-calls them
 * would pass them a thunk: this hook puts the real address back, and that call goes untimed.
 */
hit_hook return_restore;
