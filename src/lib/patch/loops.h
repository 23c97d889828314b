/*
 * A jump from a function back to its own entry is no call, and a function's way into its .part is
 * no second call. Such branches are sent on behind the probe. Not for the hit path.
 */
#pragma once

#include "patch/plan.h"

/* The end of the function's last short jump back to its start or to `site`, or 0. */
uintptr_t loops_end_of_last_short(struct code *code, const struct function *function,
				  uintptr_t site);

/* Adds the patches that this takes to a plan that holds only probes, or sets `counts_loops`. */
void loops_plan(struct plan *plan);
