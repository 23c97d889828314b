/*
 * A jump from a function back to its own entry is not a call, nor is its jump into its own .part.
 * Such branches are redirected to the displaced instructions, so that they bypass the probe. Not
 * for the hit path.
 */
#pragma once

#include "patch/patch.h"

/* The end of the function's last short jump back to its start or to `site`, or 0. */
uintptr_t loops_end_of_last_short(struct code *code, const struct function *function,
				  uintptr_t site);

/*
 * Adds those redirections to a plan that holds only probes. Where one fails, sets `counts_loops`.
 */
void loops_plan(struct plan *plan);
