/*
 * Changes to patches that are already installed. It calls no libc function, since libc may be among
 * them. Not thread-safe: hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "patch/stub_region.h"

/*
 * Turns every leapfrog into a trap, for good: later ones are planned as traps. Call it before a
 * second thread starts. Returns whether there was any.
 */
bool installed_end_leapfrogs(void);

/* Removes every breakpoint for good; safe with threads running. True if a probe used one. */
bool installed_remove_breakpoints(void);

/* Forgets the probes of a module that has been unmapped. */
void installed_forget_range(uintptr_t start, uintptr_t end);

/* Makes the patched pages writable. They stay executable, since our callers may be in them. */
bool installed_open_pages(const struct stub_region *region);

/* Restores their protection, except on pages that a leapfrog writes to at each hit. */
void installed_close_pages(const struct stub_region *region);

/* Unmaps a region that is not in the list. */
void installed_unmap(const struct stub_region *region);
