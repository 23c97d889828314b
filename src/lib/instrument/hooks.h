/* Requests hooks. apply_to_module installs them together with the module's other probes. */
#pragma once

#include "hit/probe_state.h"
#include "instrument/module_state.h"

/* The module's one hook for that address and function, or NULL for want of memory. */
struct hook *hooks_want(const struct module *module, uintptr_t address, hit_hook *function);

/* The same for an exported function. Returns 0, -ENOENT or -ENOMEM. */
int hooks_want_named(const struct module *module, const char *name, hit_hook *function,
		     struct hook **hook);

/* Requests the hooks that `instrument` itself needs in this module, with these options. */
void hooks_want_own(const struct module *module, const struct options *options);
