/* A loaded module as planning sees it: without our earlier patches. Not for the hit path. */
#pragma once

#include "patch/batch.h"
#include "patch/code.h"

/* False for want of memory. The view lasts as long as the arena and the module. */
bool code_snapshot_module(struct code *code, struct arena *arena, const struct module *module);

/* What is known of the function of request `index`. */
struct function code_snapshot_function(const struct probe_batch *batch, size_t index);
