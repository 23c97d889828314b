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

/* False while the loader is starting, or is changing its list. */
bool loaded_is_consistent(void);

/* Has the next refresh check each module's build, after a time in which nothing followed dlclose.
 */
void loaded_note_missed_events(void);

/* Modules are numbered in the order of their loading. A refresh may renumber them. */
size_t loaded_count(void);
struct module *loaded_get(size_t index);

/* The module with the program's own libc, which may be a static executable; or NULL. */
const struct module *loaded_libc(void);

/* Before glibc 2.34 it has the threads, and its own copies of some signal functions. Or NULL. */
const struct module *loaded_libpthread(void);

/* r_brk: the loader calls it before and after each change of its list. 0 if static. */
uintptr_t loaded_notifier(void);
