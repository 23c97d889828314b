/* Turns a module's findings and hooks into armed probes with actions and records. */
#pragma once

#include "instrument/module_state.h"
#include "patch/refusal.h"

/*
 * Uses up the module's findings, and settles the hooks that it still wants. Code that other
 * threads may be running is not patched: false if a finding was refused for that reason.
 */
bool arm_module(struct run *run, const struct module *module);

/* Tells the SIGTRAP guard of a module. Call it before the module runs. */
void arm_introduce(const struct module *module);

/* Installs the SIGTRAP guard, if that is still to do. Returns why breakpoints are refused, if so.
 */
enum refusal arm_guard(const struct run *run);

/* Forgets the probes of a module that has gone. */
void arm_forget(const struct module *module);
