/*
 * Builds a `struct code` for a loaded module, with our earlier patches undone. Not for the hit
 * path.
 */
#pragma once

#include "modules/module.h"
#include "os/arena.h"
#include "patch/code.h"
#include "patch/request.h"

/* False if memory is short. `code` is valid as long as the arena and the module are. */
bool code_snapshot_module(struct code *code, struct arena *arena, const struct module *module);

/* The bounds of a request's function. `next` is the following request in the module, or NULL. */
struct function code_snapshot_function(const struct module *module,
				       const struct probe_request *request,
				       const struct probe_request *next);
