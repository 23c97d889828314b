/* Installs the probes for a module's matches and hooks, and adds their actions and records. */
#pragma once

#include "instrument/module_state.h"
#include "patch/refusal.h"

/*
 * Consumes the module's matches, and installs its hooks that are in state HOOK_WANTED. Returns
 * false if a match was refused because other threads might be running the code.
 */
bool apply_to_module(struct instrument_pass *pass, const struct module *module);

/* Tells the SIGTRAP guard of a module. Call it before the module runs. */
void apply_note_loaded(const struct module *module);

/* Installs the SIGTRAP guard, once. Returns why breakpoints are refused, or REFUSE_NOTHING. */
enum refusal apply_start_guard(const struct instrument_pass *pass);

/* Forgets the probes of an unloaded module. */
void apply_note_unloaded(const struct module *module);
