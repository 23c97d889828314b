/*
 * Code that was built with -g -fno-asynchronous-unwind-tables has its unwind rules only in
 * .debug_frame, which the loader does not map. This copies them. Not for the hit path.
 */
#pragma once

#include "modules/module.h"
#include "os/arena.h"

/*
 * Sets `module->debug_frame`, in memory from `arena`, if its file or its separate debug file has
 * the section. Returns false if much of its code needs that, and it is compressed.
 */
bool debug_frame_load(struct module *module, struct arena *arena);
