/*
 * The list of loaded modules, kept in step with the dynamic loader's. Works before libc is
 * initialised. Not thread-safe: hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "modules/module.h"

/*
 * Brings the list up to date, and calls `gone` (unless NULL) for each module that has left it.
 * False if a module could not be listed for want of memory.
 */
bool loaded_refresh(void (*gone)(struct module *module));

/* Modules are numbered in the order of their loading. A refresh may renumber them. */
size_t loaded_count(void);
struct module *loaded_get(size_t index);

/* The program's own libc, or NULL. */
const struct module *loaded_libc(void);

/* r_brk: the loader calls it before and after each change of its list, for debuggers. */
uintptr_t loaded_notifier(void);
