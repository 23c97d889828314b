/* Turns a module's findings and hooks into armed probes with actions and records. */
#pragma once

#include "instrument/module_state.h"
#include "patch/refusal.h"

/*
 * Uses up the module's findings, and settles the hooks that it still wants. Code that other
 * threads may be running is not patched: false if a finding was refused for that reason.
 */
bool apply_to_module(struct instrument_pass *pass, const struct module *module);

/* Tells the SIGTRAP guard of a module. Call it before the module runs. */
void apply_note_loaded(const struct module *module);

/* Installs the SIGTRAP guard, if that is still to do. Returns why breakpoints are refused, if so.
 */
enum refusal apply_start_guard(const struct instrument_pass *pass);

/* Forgets the probes of a module that has gone. */
void apply_note_unloaded(const struct module *module);
