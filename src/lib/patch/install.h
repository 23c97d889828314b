/*
 * Applies planned patches. It calls no libc function, since libc is among what it patches.
 * Callers take turns. Not for the hit path.
 */
#pragma once

#include "patch/plan.h"

/* Arms the plan's patches where its code lies, and drops those that cannot be armed. */
void install_plan(struct plan *plan);
