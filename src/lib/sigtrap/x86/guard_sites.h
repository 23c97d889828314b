/*
 * Finds a module's system calls that the guard must see, and plans a patch for each. No patch
 * touches the bytes that a probe on the function needs. Not for the hit path.
 */
#pragma once

#include "patch/plan.h"

/* False if some call cannot be diverted, or if libc shows no rt_sigprocmask or no rt_sigaction. */
bool guard_plan_sites(struct plan *plan, bool is_libc);
