/*
 * Changes to pools that are armed. It calls no libc function, since libc is among what is patched.
 * Callers take turns. Not for the hit path.
 */
#pragma once

#include "patch/stub_region.h"

/*
 * Turns every leapfrog into a trap, for good: later ones are planned as traps. Call it before a
 * second thread starts. Returns whether there was any.
 */
bool installed_end_leapfrogs(void);

/* Takes every breakpoint out for good, also with threads running. Says whether a probe had one. */
bool installed_remove_breakpoints(void);

/* Forgets the probes of a module that has been unmapped. */
void installed_forget_range(uintptr_t start, uintptr_t end);

/* Makes the patched pages writable. They stay executable: our callers may be in them. */
bool installed_open_pages(const struct stub_region *region);

/* Protects them again, but for those that a leapfrog writes to. */
void installed_close_pages(const struct stub_region *region);

/* Gives back the stubs of a pool that is not in the list. */
void installed_unmap(const struct stub_region *region);
